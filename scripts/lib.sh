# Shared by the scripts in this folder. Sourcing it moves to the repository's root.
# shellcheck shell=bash
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

repository=github.com/flowgo/flowgo

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# siblings DIR prints the folders of the repository's modules that DIR requires.
siblings() {
  sed -En "s#^(require)?[[:space:]]+$repository/([^ ]+) v.*#\2#p" "$1/go.mod"
}

# modules prints the folders of the workspace's modules, each after those that it requires.
modules() {
  local dir sibling
  sed -En 's#^[[:space:]]+\./##p' go.work | while read -r dir; do
    for sibling in "$dir" $(siblings "$dir"); do echo "$sibling $dir"; done
  done | tsort
}

# stand_outside makes $scratch, a folder that is removed on exit, and has go fetch our modules from
# the git repository $scratch/flowgo. What it fetches never enters the user's module cache, where a
# version that is not published would later clash with the one that is.
stand_outside() {
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  GOPROXY="file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY)"
  GOFLAGS="$(go env GOFLAGS) -modcacherw -trimpath"
  export GOPROXY GOFLAGS GOWORK=off GOMODCACHE=$scratch/modules GOPRIVATE=$repository
  export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=url.file://$scratch/flowgo.insteadOf GIT_CONFIG_VALUE_0=https://$repository
}

package launch

import (
	"fmt"
	"os"
	"path"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

// checkMachine finds what a vanilla launch needs from this machine and would not get. That is an error
// only if the command deploys, since a config is often validated where its files and secrets are not.
func checkMachine(config *spec.Config, o options) []finding.Finding {
	severity := finding.Warning
	if o.deploys() {
		severity = finding.Error
	}
	vanilla, ships := place.Root(config.File, "the config", config.Root).At("vanilla"), len(managersToServe(config)) > 0
	for _, task := range []string{"worker", "controller"} {
		files := vanilla.At(task, "local_files")
		for name := range files.Entries("") {
			if task == "worker" && ships && name == spec.ShippedCompanion {
				continue
			}
			checkFile(files.At(name).Named("file"), severity, task == "worker" && isEntrypoint(config, name))
		}
	}
	if file := vanilla.At("worker", "cypress_files", spec.ShippedCompanion); ships && file.Node != nil {
		file.Named("file").Errorf("the launcher ships the companion under this name")
	}
	for i, item := range vanilla.At("secret_env").Items("") {
		// The entry is not quoted: it may be the secret itself, written here by mistake.
		if isText(item.Node) && os.Getenv(item.Node.Text) == "" {
			item.Reportf(severity, "entry %d of secret_env names a variable that is empty or not set here", i+1)
		}
	}
	return vanilla.Findings(false)
}

// checkFile checks an entry of local_files.
func checkFile(p *place.Place, severity finding.Severity, executable bool) {
	if !isText(p.Node) {
		return
	}
	info, err := os.Stat(p.Node.Text)
	if err == nil && executable {
		err = checkExecutable(p.Node.Text, info)
	}
	if err != nil {
		p.Reportf(severity, "%v", err)
	}
}

func isText(n *yson.Node) bool { return n != nil && n.Kind == yson.KindString }

func isEntrypoint(config *spec.Config, file string) bool {
	for _, r := range config.Resources {
		if r.Process != nil && path.Clean(r.Process.Executable) == file {
			return true
		}
	}
	return false
}

func checkExecutable(name string, info os.FileInfo) error {
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a file", name)
	}
	if info.Mode()&0o111 == 0 {
		return fmt.Errorf("%s is not executable; use chmod +x", name)
	}
	return nil
}

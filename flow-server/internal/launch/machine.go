package launch

import (
	"fmt"
	"os"
	"path"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

// checkMachine finds what a vanilla launch needs from this machine and would not get. That is an error
// only if the command deploys, since a config is often validated where its files and secrets are not.
func checkMachine(config *spec.Config, o options) (findings []finding.Finding) {
	if !config.Vanilla {
		return nil
	}
	severity := finding.Warning
	if o.deploys() {
		severity = finding.Error
	}
	vanilla, ships := config.Root.Get("vanilla"), len(managersToServe(config)) > 0
	for _, task := range []string{"worker", "controller"} {
		files := vanilla.Get(task, "local_files")
		if files == nil {
			continue
		}
		for _, file := range files.Pairs {
			if file.Value.Kind != yson.KindString || ships && task == "worker" && file.Key == spec.ShippedCompanion {
				continue
			}
			info, err := os.Stat(file.Value.Text)
			if err == nil && task == "worker" && isEntrypoint(config, file.Key) {
				err = checkExecutable(file.Value.Text, info)
			}
			if err != nil {
				findings = append(findings, config.FindingAt(severity, fmt.Sprintf("file %q: %v", file.Key, err), "vanilla", task, "local_files", file.Key))
			}
		}
	}
	if ships && vanilla.Get("worker", "cypress_files", spec.ShippedCompanion) != nil {
		message := fmt.Sprintf("file %q: the launcher ships the companion under this name", spec.ShippedCompanion)
		findings = append(findings, config.FindingAt(finding.Error, message, "vanilla", "worker", "cypress_files", spec.ShippedCompanion))
	}
	if secrets := vanilla.Get("secret_env"); secrets != nil {
		for i, name := range secrets.Items {
			// The entry is not quoted: it may be the secret itself, written here by mistake.
			if name.Kind == yson.KindString && os.Getenv(name.Text) == "" {
				message := fmt.Sprintf("entry %d of secret_env names a variable that is empty or not set here", i+1)
				findings = append(findings, config.FindingAt(severity, message, "vanilla", "secret_env", name.Text))
			}
		}
	}
	return findings
}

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

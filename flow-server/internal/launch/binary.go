package launch

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

const crossCompile = "build one with `CGO_ENABLED=0 GOOS=linux GOARCH=%s go build -o pipeline-linux .` and add --ship pipeline-linux"

// binary is what the header of a Linux executable says.
type binary struct {
	arch    string
	dynamic bool
}

var errNotLinux = errors.New("not a Linux binary")

func inspect(path string) (binary, error) {
	file, err := os.Open(path)
	if err != nil {
		return binary{}, err
	}
	defer file.Close()
	header, err := elf.NewFile(file)
	if err != nil || header.OSABI != elf.ELFOSABI_NONE && header.OSABI != elf.ELFOSABI_LINUX {
		return binary{}, errNotLinux
	}
	b := binary{dynamic: slices.ContainsFunc(header.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })}
	switch header.Machine {
	case elf.EM_X86_64:
		b.arch = "amd64"
	case elf.EM_AARCH64:
		b.arch = "arm64"
	default:
		b.arch = strings.ToLower(strings.TrimPrefix(header.Machine.String(), "EM_"))
	}
	return b, nil
}

// chooseCompanion returns the absolute path of the binary to ship, or "" if the config wants none.
func (l *Launcher) chooseCompanion(config *spec.Config, o options) (path string, err error) {
	switch wanted := len(managersToServe(config)) > 0; {
	case !wanted && o.ship != "":
		return "", errors.New("--ship has no effect: it needs vanilla enabled, and a companion manager that names no executable of its own")
	case !wanted:
		return "", nil
	case o.ship != "":
		path, err = filepath.Abs(o.ship)
	default:
		path, err = os.Executable()
	}
	if err != nil {
		return "", err
	}
	if err := l.checkCompanion(path, o.flowBin); err != nil && o.printConfig {
		l.notef("warning: %v", err)
	} else if err != nil {
		return "", err
	}
	if listed := config.Root.Get("vanilla", "worker", "local_files", spec.ShippedCompanion); !isAbsent(listed) && !sameFile(listed.Text, path) {
		l.notef("warning: %s replaces %q from vanilla.worker.local_files; to ship that file, name it with --ship", path, listed.Text)
	}
	return path, nil
}

// checkCompanion refuses a binary that the workers could not run.
func (l *Launcher) checkCompanion(path, flowBin string) error {
	info, err := os.Stat(path)
	if err == nil {
		err = checkExecutable(path, info)
	}
	if err != nil {
		return fmt.Errorf("the binary to ship: %w", err)
	}
	// flow_server ships itself too, so its architecture is the cluster's. A wrapper script tells nothing.
	server, err := inspect(flowBin)
	known := err == nil
	if !known {
		server.arch = "amd64"
	}
	companion, err := inspect(path)
	switch {
	case errors.Is(err, errNotLinux):
		return fmt.Errorf("%s is %w, so the workers could not run it; "+crossCompile, path, err, server.arch)
	case err != nil:
		return fmt.Errorf("the binary to ship: %w", err)
	case known && companion.arch != server.arch:
		return fmt.Errorf("%s is for %s, but flow_server is for %s; "+crossCompile, path, companion.arch, server.arch, server.arch)
	case companion.dynamic:
		l.notef("warning: %s is dynamically linked, so it starts only if the jobs have its libraries; CGO_ENABLED=0 builds a static one", path)
	}
	l.notef("the workers' companion is %s (linux/%s)", path, companion.arch)
	return nil
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

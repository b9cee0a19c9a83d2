package launch

import (
	"fmt"

	"github.com/flowgo/flowgo/flow-server/internal/lock"
)

// writeLock obeys --lock.
func (l *Launcher) writeLock(verdict lock.Verdict, o options) error {
	file := lock.FileOf(o.configs[0])
	// Without this, locking a change would hide it from a launch that does not drain.
	verdict.Next.Undrained = verdict.NeedDrain
	changed, err := verdict.Next.Write(file)
	switch {
	case err != nil:
		return fmt.Errorf("the lock was not written: %w", err)
	case changed:
		_, err = fmt.Fprintln(l.Stdout, "wrote", file)
	default:
		_, err = fmt.Fprintln(l.Stdout, file, "is up to date")
	}
	return err
}

// recordLaunch brings the lock up to date for a launch, which goes ahead even if that fails. undrained
// lists the changes that need a drain, if the launch may have failed before it deployed them.
func (l *Launcher) recordLaunch(verdict lock.Verdict, undrained []string, o options) {
	if !o.deploys() {
		return
	}
	file := lock.FileOf(o.configs[0])
	verdict.Next.Undrained = undrained
	if changed, err := verdict.Next.Write(file); err != nil {
		l.notef("warning: the lock %s cannot be written, so the next launch is not held against this one; run flowdev lock in the source, and ship that file with the config: %v", file, err)
	} else if changed {
		l.notef("wrote %s; keep it with the code, since it protects the stored data from the next change", file)
	}
}

package check

import (
	"os"
	"strconv"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/lock"
)

// gracefulVariable tells flow_server whether to drain a pipeline before an update, or only to pause it.
const gracefulVariable = "YT_FLOW_GRACEFUL_UPDATE"

// JudgeLock holds the code against the lock beside its config, and adds the findings to the report. It
// does nothing if the check has failed, or if the config has no file. A caller that will not write the
// verdict's lock is told when that differs from the file.
func (r *Report) JudgeLock(accept []string, willWrite bool) lock.Verdict {
	if r.lock == nil || r.Config.File == "" {
		return lock.Verdict{}
	}
	file := lock.FileOf(r.Config.File)
	stored, refusal := lock.Read(file)
	if refusal != nil {
		r.Findings = append(r.Findings, *refusal)
		return lock.Verdict{}
	}
	isOwn := stored != nil
	if !isOwn {
		stored = lock.Nearby(file, r.lock)
	}
	graceful, err := strconv.ParseBool(os.Getenv(gracefulVariable))
	verdict := lock.Judge(stored, r.lock, lock.Options{Accept: accept, Command: "flowdev lock --accept", Paused: err == nil && !graceful})
	r.Findings = append(r.Findings, finding.Sort(verdict.Findings)...)
	if !willWrite && isOwn && !finding.HasErrors(verdict.Findings) && stored.Text() != verdict.Next.Text() {
		r.Findings = append(r.Findings, finding.New(file, yson.Position{}, finding.Warning,
			"the code has changed safely, but the lock cannot protect what it lacks; run flowdev lock, and commit the file"))
	}
	return verdict
}

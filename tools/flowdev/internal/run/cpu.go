package run

import (
	"syscall"
	"time"

	"github.com/flowgo/flowgo/flow-server/worker"
)

// cpuMeter tells what the processes of a run have used. A child counts once it has ended.
type cpuMeter struct {
	// own and children are what had been used before the run.
	own, children time.Duration
	// build is what the children used to build and check the program.
	build time.Duration
}

// cpuUse is a row of the closing table that is no computation.
type cpuUse struct {
	name string
	used time.Duration
}

func cpuOf(who int) time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(who, &usage) // It fails only for an unknown who.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func newCPUMeter() cpuMeter {
	return cpuMeter{own: cpuOf(syscall.RUSAGE_SELF), children: cpuOf(syscall.RUSAGE_CHILDREN)}
}

// endBuild gives all later children to the companion.
func (m *cpuMeter) endBuild() { m.build = cpuOf(syscall.RUSAGE_CHILDREN) - m.children }

// beyond returns what was used besides the computations' batches, and last the total. The companion must have ended.
func (m *cpuMeter) beyond(stats []worker.Stats) []cpuUse {
	own, children := cpuOf(syscall.RUSAGE_SELF)-m.own, cpuOf(syscall.RUSAGE_CHILDREN)-m.children
	rest := children - m.build
	for _, s := range stats {
		rest -= s.CPU
	}
	// A companion may report more than was measured, as when its command only starts it elsewhere.
	return []cpuUse{{"rest of companion", max(rest, 0)}, {"flowdev", own}, {"build and check", m.build}, {"total", own + children}}
}

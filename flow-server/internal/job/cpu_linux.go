package job

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

func threadCPU() time.Duration { return raw.Clock(unix.CLOCK_THREAD_CPUTIME_ID) }

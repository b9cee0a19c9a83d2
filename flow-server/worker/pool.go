package worker

// pool runs tasks on goroutines that it keeps until it is closed. A new goroutine
// would grow its stack several times on the way into gRPC, for a tenth of a call's cost.
type pool chan func()

func (p pool) run(task func()) {
	select {
	case p <- task:
	default:
		go func() {
			for open := true; open; task, open = <-p {
				task()
			}
		}()
	}
}

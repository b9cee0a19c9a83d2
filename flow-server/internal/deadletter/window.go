package deadletter

import "fmt"

const (
	// windowSize is how many of a job's latest messages are judged, and fewestJudged how many it takes.
	windowSize   = 1000
	fewestJudged = 100
)

// Window knows which of a job's latest messages were set aside. The zero value is that of a new job.
//
// It holds only batches that have succeeded, and each of them once. So retries do not fill it, and a
// batch is judged anew once its cause is gone.
type Window struct {
	// before is the window without the last batch, whose first message has the id first.
	before, after marks
	first         string
}

// marks is a ring with an entry for each message.
type marks struct {
	isDead     [windowSize]bool
	seen, dead int
}

func (m *marks) add(dead bool) {
	oldest := &m.isDead[m.seen%windowSize]
	if *oldest {
		m.dead--
	}
	if dead {
		m.dead++
	}
	*oldest = dead
	m.seen++
}

func (m *marks) judge(maxShare float64) error {
	size := min(m.seen, windowSize)
	if size < fewestJudged || share(m.dead, size) <= maxShare {
		return nil
	}
	return fmt.Errorf("%d of the job's last %d messages would be dead letters, which looks like a bug, so the batch fails instead; "+
		"if they really are bad, raise the dynamic parameter max_dead_letter_share, now %v", m.dead, size, maxShare)
}

func share(part, whole int) float64 { return float64(part) / float64(whole) }

// Add takes the messages of a batch, in order, of which the first has the given id. If too many are
// dead, it returns an error and takes none.
func (w *Window) Add(first []byte, dead []bool, maxShare float64) error {
	// A job sends one batch at a time. If the last one comes again, the worker did not commit its answer.
	if string(first) == w.first {
		w.after = w.before
	}
	next, count := w.after, 0
	for i, isDead := range dead {
		next.add(isDead)
		if !isDead {
			continue
		}
		count++
		// The end of a large batch must not hide its start.
		if i+1 >= windowSize {
			if err := next.judge(maxShare); err != nil {
				return err
			}
		}
	}
	// A batch that is within the share by itself passes whatever came before, or a job could never recover.
	if share(count, len(dead)) > maxShare {
		if err := next.judge(maxShare); err != nil {
			return err
		}
	}
	w.before, w.after, w.first = w.after, next, string(first)
	return nil
}

package flow

import "reflect"

// Check runs check when the set-up function has returned nil. An error refuses the job, and is
// reported with its other faults. With it, a handle of your own can insist on its callback.
func (j *Job) Check(check func() error) {
	j.checkHandler("Check", check == nil)
	j.checks = append(j.checks, check)
}

func (j *Job) runChecks() {
	// A check may add another.
	for i := 0; i < len(j.checks); i++ {
		if err := j.checks[i](); err != nil {
			j.fault("%w", err)
		}
	}
}

// Shared returns the job's one value of type T, and calls create if it has none yet. With it, handles
// of your own can share a timer or a state. Give T a type that only your package can name.
func Shared[T any](job *Job, create func() T) T {
	job.declare()
	key := reflect.TypeFor[T]()
	if value, ok := job.shared[key].(T); ok {
		return value
	}
	value := create()
	if job.shared == nil {
		job.shared = map[reflect.Type]any{}
	}
	job.shared[key] = value
	return value
}

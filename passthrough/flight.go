package passthrough

import "sync"

// flight lets concurrent callers share one run of a function. Unlike
// singleflight it never hands a caller a run that began before the call, so
// the result is never older than the question.
type flight[T any] struct {
	running sync.Mutex
	mu      sync.Mutex // guards next
	next    *flightRun[T]
}

type flightRun[T any] struct {
	once  sync.Once
	value T
	err   error
}

func (f *flight[T]) do(work func() (T, error)) (T, error) {
	f.mu.Lock()
	if f.next == nil {
		f.next = new(flightRun[T])
	}
	run := f.next
	f.mu.Unlock()

	run.once.Do(func() {
		f.running.Lock()
		defer f.running.Unlock()
		f.mu.Lock()
		f.next = nil
		f.mu.Unlock()
		run.value, run.err = work()
	})
	return run.value, run.err
}

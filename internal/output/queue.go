package output

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// task is the work on one batch. Any number of tasks encode at once, but they write one by one,
// in the order in which they started.
type task struct {
	encode func()
	write  func() error
}

type queue struct {
	// slots bounds the tasks under way, and so their memory.
	slots chan struct{}
	// last is closed once the latest task has written.
	last    chan struct{}
	failure atomic.Pointer[error]
}

func newQueue() queue {
	const spareSlots, mostCores = 4, 8
	last := make(chan struct{})
	close(last)
	return queue{slots: make(chan struct{}, spareSlots+min(runtime.GOMAXPROCS(0), mostCores)), last: last}
}

// start returns the error of an earlier task, if one has failed.
func (q *queue) start(t task) error {
	q.slots <- struct{}{}
	previous, done := q.last, make(chan struct{})
	q.last = done
	go func() {
		t.encode()
		if <-previous; q.err() == nil {
			if err := t.write(); err != nil {
				q.failure.Store(&err)
			}
		}
		close(done)
		<-q.slots
	}()
	return q.err()
}

func (q *queue) wait() error {
	<-q.last
	return q.err()
}

func (q *queue) err() error {
	if failure := q.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// spares holds batches that have been written, for reuse.
type spares[Batch any] struct{ pool sync.Pool }

func (s *spares[Batch]) get() *Batch {
	if b, ok := s.pool.Get().(*Batch); ok {
		return b
	}
	return new(Batch)
}

func (s *spares[Batch]) put(b *Batch) { s.pool.Put(b) }

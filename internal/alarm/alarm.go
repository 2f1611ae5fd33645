// Package alarm finds the keys whose time has come without looking at the others.
package alarm

import (
	"container/heap"
	"math"
)

// Alarm is one key's place in one queue. The zero Alarm is in none.
type Alarm[T any] struct {
	Value T
	at    int64
	// place is the position in the heap, plus one.
	place int
}

// Queue holds alarms. The zero value is empty.
type Queue[T any] struct{ alarms alarms[T] }

// SetBy makes an alarm go off at the given time, unless it is set for an earlier one. An alarm
// that goes off too early is set again, so a time that moves later costs nothing.
func (q *Queue[T]) SetBy(a *Alarm[T], at int64) {
	switch {
	case at == math.MaxInt64:
	case a.place == 0:
		a.at = at
		heap.Push(&q.alarms, a)
	case at < a.at:
		a.at = at
		heap.Fix(&q.alarms, a.place-1)
	}
}

// Cancel takes an alarm out, if it is in.
func (q *Queue[T]) Cancel(a *Alarm[T]) {
	if a.place != 0 {
		heap.Remove(&q.alarms, a.place-1)
	}
}

// Pop takes out the earliest alarm, if it is set for now or before.
func (q *Queue[T]) Pop(now int64) (value T, ok bool) {
	if len(q.alarms) == 0 || q.alarms[0].at > now {
		return value, false
	}
	value = q.alarms[0].Value
	heap.Pop(&q.alarms)
	return value, true
}

type alarms[T any] []*Alarm[T]

func (h alarms[T]) Len() int { return len(h) }

func (h alarms[T]) Less(i, j int) bool { return h[i].at < h[j].at }

func (h alarms[T]) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = i+1, j+1
}

func (h *alarms[T]) Push(a any) {
	*h = append(*h, a.(*Alarm[T]))
	(*h)[len(*h)-1].place = len(*h)
}

func (h *alarms[T]) Pop() any {
	last := len(*h) - 1
	(*h)[last].place, (*h)[last], *h = 0, nil, (*h)[:last]
	return nil
}

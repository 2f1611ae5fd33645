package lane

// An event that is on time by its shard's clock is on time by its key's, so its outcome is known
// without a look at the key. Such events wait in the shard's queue, and are then added as a
// batch. Whatever looks at a shard's entries drains the queue first.

var inOrder = [lookAhead]int32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}

func (t *Table) drain(sh *shard) {
	if sh.queue.Len() > 0 {
		t.addQueued(sh)
	}
}

func (t *Table) addQueued(sh *shard) {
	group := inOrder[:sh.queue.Len()]
	sh.queue.warm(sh, group)
	for _, i := range group {
		t.addPacked(sh, &sh.queue, i, false)
	}
	sh.queue.reset()
}

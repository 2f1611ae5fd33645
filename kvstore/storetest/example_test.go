package storetest_test

import (
	"testing"
	"time"

	"github.com/sawtile/sawtile/kvstore"
	"github.com/sawtile/sawtile/kvstore/storetest"
)

func ExampleRun() {
	// The body of a test such as TestMyStore.
	_ = func(t *testing.T) {
		now := time.Unix(0, 0)
		storetest.Run(t, storetest.Harness{
			Open: func(*testing.T) kvstore.Store {
				return kvstore.NewMemory(func() time.Time { return now })
			},
			Advance: func(d time.Duration) { now = now.Add(d) },
		})
	}
}

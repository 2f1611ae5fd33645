package kvstore_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sawtile/sawtile/kvstore"
)

// Two writers both believe that a row is new. The guard lets only one create it.
func Example() {
	ctx := context.Background()
	store := kvstore.NewMemory(time.Now)

	for _, writer := range []string{"first", "second"} {
		errs := store.Apply(ctx, []kvstore.Mutation{{
			Key:    "card/c42",
			Guards: []kvstore.Cell{{Name: "owner"}}, // must be absent
			Puts:   []kvstore.Cell{{Name: "owner", Value: []byte(writer)}},
			TTL:    24 * time.Hour,
		}})
		fmt.Println(writer, "conflicts:", errors.Is(errs[0], kvstore.ErrConflict))
	}

	row := store.Read(ctx, []string{"card/c42"})[0]
	fmt.Printf("%s = %s\n", row.Cells[0].Name, row.Cells[0].Value)
	// Output:
	// first conflicts: false
	// second conflicts: true
	// owner = first
}

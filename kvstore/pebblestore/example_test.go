package pebblestore_test

import (
	"context"
	"fmt"
	"os"

	"github.com/sawtile/sawtile/kvstore"
	"github.com/sawtile/sawtile/kvstore/pebblestore"
)

func Example() {
	dir, err := os.MkdirTemp("", "features")
	if err != nil {
		fmt.Println(err)
		return
	}
	defer os.RemoveAll(dir)

	store, err := pebblestore.Open(dir)
	if err != nil {
		fmt.Println(err)
		return
	}
	defer store.Close()

	ctx := context.Background()
	cells := []kvstore.Cell{{Name: "country", Value: []byte("CH")}}
	fmt.Println(store.Apply(ctx, []kvstore.Mutation{{Key: "c42", Puts: cells, TTL: kvstore.Forever}}))
	fmt.Printf("%s\n", store.Read(ctx, []string{"c42"})[0].Cells)
	// Output:
	// [<nil>]
	// [{country CH}]
}

package pgstore_test

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sawtile/sawtile/kvstore/pgstore"
)

func ExampleOpen() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, "postgres://app@db.example.com/features")
	if err != nil {
		fmt.Println(err)
		return
	}
	defer pool.Close()

	store, err := pgstore.Open(ctx, pool, "sawtile")
	if err != nil {
		fmt.Println(err)
		return
	}
	row := store.Read(ctx, []string{"c42"})[0]
	fmt.Println(len(row.Cells), row.Err)
}

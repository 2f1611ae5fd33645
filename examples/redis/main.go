// Redis shares features between processes: any number of writers, and readers that see no event.
//
//	go run ./examples/redis write replica-1 c42 12.50
//	go run ./examples/redis write replica-2 c42 7.50
//	go run ./examples/redis read c42
//
// It needs a Redis or Valkey server: at localhost:6379, or at the URL in REDIS_URL.
package main

import (
	"cmp"
	"context"
	"errors"
	"log"
	"os"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/kvstore/redisstore"
)

const definition = `
name: card_activity
source:
  fields: {card: string, ts: timestamp, amount: double}
keys: [card]
time: ts
aggregations:
  - {op: count, windows: [1h]}
  - {op: sum, input: amount, windows: [1h, 30d]}
`

func main() {
	report, err := run(context.Background(), cmp.Or(os.Getenv("REDIS_URL"), "redis://localhost:6379"), os.Args[1:])
	if err != nil {
		log.Fatal(err)
	}
	os.Stdout.WriteString(report + "\n")
}

func run(ctx context.Context, url string, args []string) (report string, _ error) {
	group, err := sawtile.ParseGroup([]byte(definition))
	if err != nil {
		return "", err
	}
	options, err := redis.ParseURL(url)
	if err != nil {
		return "", errors.New("REDIS_URL is not a Redis URL") // the cause may quote a password
	}
	client := redis.NewClient(options)
	defer client.Close()
	store := redisstore.New(client)

	switch {
	case len(args) == 4 && args[0] == "write":
		amount, err := strconv.ParseFloat(args[3], 64)
		if err != nil {
			return "", err
		}
		return write(ctx, store, group, args[1], args[2], amount)
	case len(args) == 2 && args[0] == "read":
		return read(ctx, store, group, args[1])
	}
	return "", errors.New("usage: write REPLICA CARD AMOUNT | read CARD")
}

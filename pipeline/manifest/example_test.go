package manifest_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/sawtile/sawtile/codec/message"
	"github.com/sawtile/sawtile/pipeline/manifest"
)

// This is sawtile apply and sawtile run, for Sources that say `encoding: pipes`.
func Example() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	m, err := manifest.Load(ctx, "deploy", "payments", manifest.Options{
		Encodings: map[string]message.Encoding{"pipes": message.CSV('|', []string{"card", "ts", "cents"})},
	})
	if err == nil {
		_, err = m.Apply(ctx)
	}
	if err == nil {
		err = m.Run(ctx)
	}
	if err != nil {
		log.Print(err)
	}
}

func ExampleLoadGroup() {
	group, err := manifest.LoadGroup(context.Background(), "testdata", "spend", manifest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(group.Schema().Names(), group.Features()[0].Name)
	// Output: [card ts cents] cents_sum_1h
}

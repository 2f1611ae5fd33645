package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/sawtile/sawtile/pipeline/manifest"
)

// runAndRead runs a pipeline until a read shows the last purchase.
func (s *sandbox) runAndRead(ctx context.Context, pipeline, path string) (err error) {
	fmt.Printf("$ sawtile run --spec deploy --name %s &\n$ curl 'localhost:8080%s'\n", pipeline, path)
	options := s.options()
	if options.Listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		return err
	}
	m, err := manifest.Load(ctx, s.folder, pipeline, options)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	stopped := make(chan error)
	go func() { stopped <- m.Run(ctx) }()
	var a answer
	for ; err == nil && !a.LastEvent.Equal(s.lastPurchase); <-time.After(20 * time.Millisecond) {
		a, err = get(ctx, "http://"+options.Listener.Addr().String()+path)
	}
	fmt.Printf("  features %s, exact: %t\n", a.Features, a.Exact)
	stop()
	return cmp.Or(<-stopped, err)
}

type answer struct {
	Features  json.RawMessage `json:"features"`
	Exact     bool            `json:"exact"`
	LastEvent time.Time       `json:"last_event"`
}

func get(ctx context.Context, url string) (a answer, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return a, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return a, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&a)
	return a, err
}

func (s *sandbox) printRollup() error {
	fmt.Println("$ head -1 deploy/hourly.jsonl")
	file, err := os.Open(filepath.Join(s.folder, "hourly.jsonl"))
	if err != nil {
		return err
	}
	defer file.Close()
	var row struct {
		Card, Window string
		Cents        int64 `json:"cents_sum"`
	}
	if err := json.NewDecoder(file).Decode(&row); err != nil {
		return err
	}
	fmt.Printf("  card %s, window %s, cents_sum %d\n", row.Card, row.Window, row.Cents)
	return nil
}

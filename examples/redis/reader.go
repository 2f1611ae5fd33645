package main

import (
	"context"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/kvstore"
)

// read merges what all replicas have flushed, in one round trip.
func read(ctx context.Context, store kvstore.Store, group *sawtile.Group, card string) (string, error) {
	fetcher, err := sawtile.OpenFetcher(ctx, store, []*sawtile.Group{group}, sawtile.FetcherOptions{})
	if err != nil {
		return "", err
	}
	features, err := fetcher.Get(ctx, sawtile.Query{Key: sawtile.Key(card)})
	if err != nil {
		return "", err
	}
	text, err := features.MarshalJSON()
	return string(text), err
}

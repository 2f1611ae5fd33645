package main

import (
	"context"
	"errors"
	"time"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/kvstore"
)

// Purchase is matched to the definition's fields by name.
type Purchase struct {
	Card   string
	TS     time.Time
	Amount float64
}

// write is one replica of a service. A real one keeps its engine open, and that flushes once a second.
func write(ctx context.Context, store kvstore.Store, group *sawtile.Group, replica, card string, amount float64) (report string, err error) {
	engine, err := sawtile.Open(ctx, group, sawtile.Options{Store: store, Lane: replica})
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, engine.Close(ctx)) }() // Close flushes, so its error matters

	purchases, err := sawtile.Bind[Purchase](engine)
	if err != nil {
		return "", err
	}
	outcome, err := purchases.Add(ctx, Purchase{card, time.Now(), amount})
	return outcome.String(), err
}

package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/event"
)

//go:embed payments.yaml
var definition []byte

// Payment is a request's body. Without a time, it happens now.
type Payment struct {
	Card   string    `json:"card"`
	Time   time.Time `json:"ts"`
	Amount *float64  `json:"amount"`
}

// Score is the response. The features are those from before the payment.
type Score struct {
	Review   bool              `json:"review"`
	Outcome  event.Outcome     `json:"outcome"`
	Features *sawtile.Features `json:"features"`
}

type scorer struct {
	engine   *sawtile.Engine
	payments *sawtile.Writer[Payment]
	review   sawtile.Feature[bool]
}

func newScorer(ctx context.Context, options sawtile.Options) (*scorer, error) {
	group, err := sawtile.ParseGroup(definition)
	if err != nil {
		return nil, err
	}
	s := new(scorer)
	if s.review, err = sawtile.FeatureOf[bool](group, "review"); err != nil {
		return nil, err
	}
	if s.engine, err = sawtile.Open(ctx, group, options); err != nil {
		return nil, err
	}
	if s.payments, err = sawtile.Bind[Payment](s.engine); err != nil {
		return nil, errors.Join(err, s.engine.Close(ctx))
	}
	return s, nil
}

func (s *scorer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	payment := Payment{Time: time.Now()}
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 4096)).Decode(&payment); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	// One atomic step, so that a burst of simultaneous payments cannot all see a quiet card.
	var features sawtile.Features
	outcome, err := s.payments.GetThenAdd(r.Context(), payment, &features)
	switch {
	case outcome == event.Invalid:
		http.Error(w, err.Error(), http.StatusBadRequest)
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	case !outcome.Taken():
		http.Error(w, "the payment was not counted: "+outcome.String(), http.StatusUnprocessableEntity)
	default:
		review, _ := s.review.From(&features)
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(Score{review, outcome, &features}) // fails only if the client has gone
	}
}

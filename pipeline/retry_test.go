package pipeline_test

import (
	"bytes"
	"context"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/pipeline"
)

func TestASinkThatHangsIsReportedAsAWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p *pipeline.Pipeline
		var log bytes.Buffer
		var meanwhile error
		w := newWorld(t)
		w.config.Logger = slog.New(slog.NewTextHandler(&log, nil))
		w.config.DeadLetters = pipeline.DeadLetterFunc(func(context.Context, []pipeline.DeadLetter) error {
			<-time.After(time.Minute)
			meanwhile = p.Stats().Waiting
			return nil
		})
		p = w.open()
		addAndFlush(t, p, batch(0, "?"))
		assert.ErrorContains(t, meanwhile, "waiting for over 10s")
		assert.Contains(t, log.String(), "waiting for over 10s")
		assert.NoError(t, p.Stats().Waiting)
	})
}

func TestCloseEndsACallThatWouldWaitForEver(t *testing.T) {
	w, waiting := newWorld(t), make(chan struct{}, 1)
	w.config.DeadLetters = pipeline.DeadLetterFunc(func(ctx context.Context, _ []pipeline.DeadLetter) error {
		select {
		case waiting <- struct{}{}:
		default:
		}
		<-ctx.Done()
		return errDown
	})
	p, flushed := w.open(), make(chan error)
	require.NoError(t, p.Add(t.Context(), batch(0, "?", purchase("a", 0))))
	go func() {
		_, err := p.Flush(context.Background())
		flushed <- err
	}()
	<-waiting
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, p.Close(ctx), errDown)
	assert.ErrorIs(t, <-flushed, sawtile.ErrClosed)
	assert.Zero(t, w.count("spend", "a"))
}

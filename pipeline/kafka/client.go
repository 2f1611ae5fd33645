package kafka

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// refusals are the errors of a group session that joining again does not mend.
var refusals = []*kerr.Error{
	kerr.GroupAuthorizationFailed, kerr.TopicAuthorizationFailed, kerr.ClusterAuthorizationFailed,
	kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState,
	kerr.InvalidGroupID, kerr.InvalidSessionTimeout, kerr.InconsistentGroupProtocol, kerr.FencedInstanceID,
}

// passes reports whether the client gets over a fetch's error by itself.
func passes(err error) bool {
	code, isKafka := errors.AsType[*kerr.Error](err)
	if is[*kgo.ErrGroupSession](err) {
		return !slices.Contains(refusals, code)
	}
	if isKafka {
		return code.Retriable
	}
	return is[*kgo.ErrDataLoss](err) || is[*kgo.ErrFirstReadEOF](err) || is[net.Error](err) ||
		errors.Is(err, io.EOF) || kgo.IsRetryableBrokerErr(err)
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// timestamp returns the zero time for a record that has none, which Kafka marks with -1.
func timestamp(r *kgo.Record) time.Time {
	if r.Timestamp.UnixMilli() == -1 {
		return time.Time{}
	}
	return r.Timestamp
}

// clientLogger passes on the client's warnings and errors.
type clientLogger struct{ *slog.Logger }

func (clientLogger) Level() kgo.LogLevel { return kgo.LogLevelWarn }

func (l clientLogger) Log(level kgo.LogLevel, text string, pairs ...any) {
	severity := slog.LevelWarn
	if level == kgo.LogLevelError {
		severity = slog.LevelError
	}
	l.Logger.Log(context.Background(), severity, text, pairs...)
}

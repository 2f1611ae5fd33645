package expr

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/sawtile/sawtile/event"
)

var (
	errTimeRange     = errors.New("the time is outside the years 1 to 9999")
	errDurationRange = errors.New("the duration is longer than 292 years")
)

// seconds returns the double nearest to a whole number of milliseconds, which
// [time.Duration.Seconds] can miss.
func seconds(d time.Duration) float64 {
	return float64(d/time.Millisecond)/1e3 + float64(d%time.Millisecond)/1e9
}

// parseDuration reads what Go does, such as 1h30m, and days before that, as in 1d12h.
func parseDuration(s string) (event.Value, error) {
	d, err := time.Duration(0), error(nil)
	if days, rest, hasDays := strings.Cut(s, "d"); hasDays {
		d, err = parseDays(days, rest)
	} else {
		d, err = time.ParseDuration(s)
	}
	if err != nil {
		return null, fmt.Errorf(`%.60q is not a duration such as "1d12h", in ms, s, m, h and d, of at most 292 years`, s)
	}
	return event.IntValue(int64(d)), nil
}

func parseDays(days, rest string) (time.Duration, error) {
	hours, err := time.ParseDuration(days + "h")
	if err != nil || strings.Trim(days, "+-.0123456789") != "" || strings.ContainsAny(rest, "+-") || hours.Abs() > math.MaxInt64/24 {
		return 0, errDurationRange
	}
	var extra time.Duration
	if rest != "" {
		extra, err = time.ParseDuration(rest)
	}
	if days[0] == '-' {
		extra = -extra
	}
	total, overflow := addInts(event.IntValue(int64(24*hours)), event.IntValue(int64(extra)))
	return time.Duration(total.Int()), errors.Join(err, overflow)
}

// parseTimestamp reads ISO 8601, as a timestamp field does.
func parseTimestamp(s string) (event.Value, error) {
	field := event.Field{Type: event.Timestamp}
	t, err := field.Parse(s)
	if err != nil {
		return null, fmt.Errorf(`%.60q is not a time such as "2025-03-10T10:00:00Z", in the years 1 to 9999`, s)
	}
	return t, nil
}

func timestamp(ms int64) (event.Value, error) {
	if ms < event.MinTime || ms > event.MaxTime {
		return null, errTimeRange
	}
	return event.MillisValue(ms), nil
}

func fromUnixSeconds(n event.Value) (event.Value, error) {
	// Clamping keeps the product from wrapping back into range.
	return timestamp(min(max(n.Int(), event.MinTime), event.MaxTime) * 1000)
}

func addToTime(t, d event.Value) (event.Value, error) {
	return timestamp(t.Millis() + time.Unix(0, d.Int()).UnixMilli())
}

func subtractFromTime(t, d event.Value) (event.Value, error) {
	if d.Int() == math.MinInt64 {
		return null, errTimeRange
	}
	return addToTime(t, event.IntValue(-d.Int()))
}

// timeBetween takes whole seconds first, so that it overflows exactly where cel-go does.
func timeBetween(a, b event.Value) (event.Value, error) {
	end, start := a.Time(), b.Time()
	whole, err := multiplyInts(event.IntValue(end.Unix()-start.Unix()), event.IntValue(int64(time.Second)))
	if err != nil {
		return null, errDurationRange
	}
	return asDuration(addInts(whole, event.IntValue(int64(end.Nanosecond()-start.Nanosecond()))))
}

func asDuration(nanoseconds event.Value, overflow error) (event.Value, error) {
	if overflow != nil {
		return null, errDurationRange
	}
	return nanoseconds, nil
}

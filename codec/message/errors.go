package message

import (
	"context"
	"errors"
	"fmt"

	"github.com/sawtile/sawtile/codec/registry"
	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/internal/decoding"
)

var (
	// ErrInvalid means that the message is at fault, and trying again will not help.
	ErrInvalid = errors.New("invalid message")
	// ErrUnavailable means that the message could not be judged, since a registry is down or slow
	// or refuses the credentials, or the context has ended. Wait, and try the same message again.
	ErrUnavailable = registry.ErrUnavailable
)

// FieldErrors is the error of a message that was read, but for some of its fields. It has one
// place for each field: nil, or an [*event.FieldError] for one that is null in the row. Whoever
// needs none of those can use the row. It is an [ErrInvalid].
type FieldErrors []error

func (e FieldErrors) Error() string { return decoding.Faults(e).Error() }

// Unwrap returns the errors that are not nil.
func (e FieldErrors) Unwrap() []error { return decoding.Faults(e).Unwrap() }

// Is reports whether target is [ErrInvalid].
func (e FieldErrors) Is(target error) bool { return target == ErrInvalid }

// faultsOf returns an encoding's faults of single fields, if that is what err is.
func faultsOf(err error) []error {
	if faults, ok := errors.AsType[decoding.Faults](err); ok {
		return faults
	}
	faults, _ := errors.AsType[FieldErrors](err)
	return faults
}

func causeOf(fault error) error {
	if field, ok := errors.AsType[*event.FieldError](fault); ok {
		return field.Err
	}
	return fault
}

// hideFaults keeps FieldErrors that cannot be trusted, such as too few, from passing for the row's.
func hideFaults(err error) error {
	switch {
	case faultsOf(err) == nil:
		return err
	case isTransient(err):
		return fmt.Errorf("%w: %s", ErrUnavailable, err.Error())
	default:
		return errors.New(err.Error())
	}
}

func isTransient(err error) bool {
	return errors.Is(err, ErrUnavailable) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

// classify makes an encoding's error one of the two kinds.
func classify(encoding string, err error) error {
	switch {
	case errors.Is(err, ErrUnavailable):
		return err
	case isTransient(err):
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	default:
		return fmt.Errorf("%w: %s: %w", ErrInvalid, encoding, err)
	}
}

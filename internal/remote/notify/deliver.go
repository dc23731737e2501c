package notify

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

const (
	maxBackoff = time.Minute
	// quietAttempts may fail before anyone is told, since most failures pass within seconds.
	quietAttempts = 3
)

// Delivery is one alert on its way to one destination.
type Delivery struct {
	Message Message
	// To is asked before each wait in a line and after it, so that a Secret which is changed meanwhile is used.
	// An error ends the delivery, unless it is a transient *httpclient.Failure.
	To func(context.Context) (Destination, error)
	// Delayed is called once, with the latest error, if the first few attempts fail.
	Delayed func(error)
}

// Deliver tries until the alert is accepted or refused for good, or ctx ends.
// Its error is one line with no secret in it.
func (s *Sender) Deliver(ctx context.Context, d Delivery) error {
	backoff := time.Second
	for attempt := 1; ; attempt++ {
		err := s.attempt(ctx, d, backoff)
		failure, _ := errors.AsType[*httpclient.Failure](err)
		if failure == nil || !failure.Transient {
			return err
		}
		if attempt == quietAttempts {
			d.Delayed(err)
		}
		// After a rate limit the whole line waits. The alert joins it again at once, or lesser ones would get ahead.
		if !throttled(failure) {
			select {
			case <-time.After(backoff):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		backoff = min(2*backoff, maxBackoff)
	}
}

func (d Delivery) destination(ctx context.Context) (Destination, error) {
	to, err := d.To(ctx)
	if err != nil {
		return to, err
	}
	if err := to.Validate(); err != nil {
		return to, fmt.Errorf("%s: %w", to, err)
	}
	return to, nil
}

// destinationInTurn has a time limit, since the whole line waits for it.
func (d Delivery) destinationInTurn(ctx context.Context) (Destination, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	to, err := d.destination(ctx)
	if err != nil && ctx.Err() != nil {
		return to, &httpclient.Failure{Reason: "its address could not be read in time", Transient: true}
	}
	return to, err
}

// Package fair shares a limit between namespaces, so that none can starve another.
//
// Quota decides which namespace may take a place, and Queue holds those that wait.
// Semaphore and Limiter put the two together for goroutines.
package fair

import (
	"cmp"
	"context"

	"golang.org/x/time/rate"
)

type namespaceKey struct{}

// WithNamespace returns a context whose waits count against that namespace's share. It travels in the context because
// that is all that client-go gives to a rate limiter.
func WithNamespace(ctx context.Context, namespace string) context.Context {
	return context.WithValue(ctx, namespaceKey{}, namespace)
}

// namespaceOf is empty for the controller's own work, which counts as one more namespace.
func namespaceOf(ctx context.Context) string {
	namespace, _ := ctx.Value(namespaceKey{}).(string)
	return namespace
}

// Limiter is a token bucket at which namespaces take turns. One that is alone has the whole rate.
type Limiter struct {
	// head is held by the first waiter. Only that one reserves a token, so one namespace cannot reserve them far ahead.
	head   *Semaphore
	tokens *rate.Limiter
}

// NewLimiter returns a full bucket.
func NewLimiter(perSecond rate.Limit, burst int) *Limiter {
	return &Limiter{head: NewSemaphore(1), tokens: rate.NewLimiter(perSecond, burst)}
}

// SetLimit changes the rate, also for those that are waiting.
func (l *Limiter) SetLimit(perSecond rate.Limit) { l.tokens.SetLimit(perSecond) }

// Wait takes a token. It returns a context's error if ctx ends first, or is sure to.
func (l *Limiter) Wait(ctx context.Context) error {
	release, err := l.head.Acquire(ctx)
	if err != nil {
		return err
	}
	defer release()
	if l.tokens.Wait(ctx) != nil {
		return cmp.Or(ctx.Err(), context.DeadlineExceeded)
	}
	return nil
}

package worker

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

// request is one that the API server answers after some time.
func request(ctx context.Context, takes time.Duration) error {
	defer TrackRequest(ctx)()
	select {
	case <-time.After(takes):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func TestOnlyASlowRequestGivesUpItsWorker(t *testing.T) {
	for name, test := range map[string]struct {
		pass func(context.Context)
		want time.Duration
	}{
		"a slow request": {func(ctx context.Context) { _ = request(ctx, time.Minute) }, slowAfter},
		"the rate limit": {func(context.Context) { <-time.After(time.Second) }, time.Second},
		"a quick request": {func(ctx context.Context) {
			_ = request(ctx, time.Millisecond)
			<-time.After(time.Second)
		}, 1001 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				freed := make(chan struct{}, 1)
				pool, began := NewPool(1, func() { freed <- struct{}{} }), time.Now()
				defer pool.Wait()
				pool.Take("shop").Go(t.Context(), test.pass, nil)
				if <-freed; pool.Pick([]string{"shop"}, false) != 0 || time.Since(began) != test.want {
					t.Errorf("the next pass waited %s, want %s", time.Since(began), test.want)
				}
			})
		})
	}
}

func TestAStalledCallIsLeftAndBringsAPassWhenItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, began := NewPool(1, func() {}), time.Now()
		var quick, stalled *Call
		var ended, woken time.Duration
		pool.Take("shop").Go(t.Context(), func(ctx context.Context) {
			quick = Start(ctx, func(context.Context) error { return errors.ErrUnsupported })
			stalled = Start(ctx, func(ctx context.Context) error {
				_ = request(ctx, time.Minute)
				panic("late")
			})
			ended = time.Since(began)
		}, func() { woken += time.Since(began) })
		pool.Wait()
		_, quickErr := quick.Result()
		if _, err := stalled.Result(); ended != stalledAfter || woken != time.Minute || quickErr == nil || err == nil {
			t.Errorf("the pass ended after %s and was woken after %s, with the errors %v and %v",
				ended, woken, quickErr, err)
		}
	})
}

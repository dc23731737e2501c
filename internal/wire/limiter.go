package wire

import (
	"context"

	"k8s.io/client-go/util/flowcontrol"
)

// bucket is a class of requests that wait for the rate limit only behind each other.
type bucket int

const (
	ordinary bucket = iota
	hurried
	// narrow is for the watches that belong to one Canary each. After an outage they all come back at once.
	narrow
	buckets
)

type bucketKey struct{}

func bucketOf(ctx context.Context) bucket {
	b, _ := ctx.Value(bucketKey{}).(bucket)
	return b
}

// Hurry returns a context whose requests wait only for others that hurry.
func Hurry(ctx context.Context) context.Context { return context.WithValue(ctx, bucketKey{}, hurried) }

// Hurried reports whether ctx comes from Hurry.
func Hurried(ctx context.Context) bool { return bucketOf(ctx) == hurried }

// limiter gives each bucket the whole rate limit.
type limiter struct {
	flowcontrol.RateLimiter
	buckets [buckets]flowcontrol.RateLimiter
}

func newLimiter(qps float32, burst int) (l limiter) {
	for i := range l.buckets {
		l.buckets[i] = flowcontrol.NewTokenBucketRateLimiter(qps, burst)
	}
	l.RateLimiter = l.buckets[ordinary]
	return l
}

func (l limiter) Wait(ctx context.Context) error { return l.buckets[bucketOf(ctx)].Wait(ctx) }

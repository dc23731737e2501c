package client

import (
	"context"

	"golang.org/x/time/rate"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/haldane-cd/haldane/internal/fair"
)

// bucket is a class of requests that wait for the rate limit only behind each other.
type bucket int

const (
	defaultBucket bucket = iota
	priorityBucket
	// perCanaryBucket is for the watches that belong to one Canary each. After an outage they all come back at once.
	perCanaryBucket
	bucketCount
)

type bucketKey struct{}

func bucketOf(ctx context.Context) bucket {
	b, _ := ctx.Value(bucketKey{}).(bucket)
	return b
}

// WithPriority returns a context for a rollback. Its requests have rate and in-flight limits of their own.
func WithPriority(ctx context.Context) context.Context {
	return context.WithValue(ctx, bucketKey{}, priorityBucket)
}

// HasPriority reports whether ctx is one for a rollback.
func HasPriority(ctx context.Context) bool { return bucketOf(ctx) == priorityBucket }

// limiter gives each bucket the whole rate limit, at which namespaces take turns.
type limiter struct {
	// RateLimiter completes the interface. A REST client only ever calls Wait.
	flowcontrol.RateLimiter
	buckets [bucketCount]*fair.Limiter
}

// SetRateLimiter has a client made from config enforce its QPS and Burst, if it has those, fairly between
// the namespaces in the requests' contexts. Rollbacks get a separate bucket.
func SetRateLimiter(config *rest.Config) {
	if config.QPS > 0 && config.Burst > 0 {
		config.RateLimiter = newLimiter(config.QPS, config.Burst)
	}
}

func newLimiter(qps float32, burst int) flowcontrol.RateLimiter {
	l := limiter{RateLimiter: flowcontrol.NewTokenBucketRateLimiter(qps, burst)}
	for i := range l.buckets {
		l.buckets[i] = fair.NewLimiter(rate.Limit(qps), burst)
	}
	return l
}

func (l limiter) Wait(ctx context.Context) error { return l.buckets[bucketOf(ctx)].Wait(ctx) }

package notify

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/haldane-cd/haldane/internal/fair"
	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// rateLimit allows a number of posts in any period of a given length.
type rateLimit struct {
	posts int
	per   time.Duration
}

// baseLimit applies to every service, whatever it documents or replies.
var baseLimit = rateLimit{10, time.Second}

// idleQueueTTL is how long an idle queue is kept. It is no shorter than any limit's period.
const idleQueueTTL = time.Minute

// queues holds a queue for each address that was recently posted to, whichever Canaries post there.
type queues struct {
	mu    sync.Mutex
	byKey map[Destination]*queue
}

// queue orders the posts to one address, and spaces them to fit its rate limits.
type queue struct {
	// turn is released only when the next post may go, so that the most urgent alert at that time gets it.
	turn *fair.Semaphore
	// posted holds the ends of the latest posts, oldest first. It belongs to whoever has the turn.
	posted []time.Time

	// The rest is guarded by queues.mu. idle removes the queue at keepUntil, if it has no users then.
	users     int
	keepUntil time.Time
	idle      *time.Timer
}

// turn is an alert's right to post next to an address. It ends with one call of cancel or finish.
type turn struct {
	queues  *queues
	key     Destination
	queue   *queue
	release func()
}

// acquire waits for an alert's turn: errors go first, and namespaces take turns.
func (qs *queues) acquire(ctx context.Context, d Destination, severity v1beta1.AlertSeverity) (t turn, err error) {
	t = turn{queues: qs, key: d.rateLimitKey(), queue: qs.retain(d.rateLimitKey())}
	acquire := t.queue.turn.Acquire
	if severity == v1beta1.SeverityError {
		acquire = t.queue.turn.AcquireUrgent
	}
	if t.release, err = acquire(ctx); err != nil {
		qs.release(t.queue, 0)
	}
	return t, err
}

// cancel passes on a turn that was not used.
func (t turn) cancel() {
	t.release()
	t.queues.release(t.queue, 0)
}

// finish passes the turn on after the pause that the service asked for, or that its limits need.
func (t turn) finish(pause time.Duration) {
	pause = max(pause, t.queue.recordPost(append([]rateLimit{baseLimit}, formats[t.key.Type].limits...)))
	time.AfterFunc(pause, t.release)
	t.queues.release(t.queue, max(pause, idleQueueTTL))
}

// recordPost notes a post, and returns how long the limits make the next one wait.
func (q *queue) recordPost(limits []rateLimit) (pause time.Duration) {
	q.posted = append(q.posted, time.Now())
	keep := 0
	for _, l := range limits {
		if keep = max(keep, l.posts); len(q.posted) >= l.posts {
			pause = max(pause, l.per-time.Since(q.posted[len(q.posted)-l.posts]))
		}
	}
	q.posted = q.posted[max(len(q.posted)-keep, 0):]
	return pause
}

// rateLimitKey returns the parts of a destination that a service's limit goes by. Slack's bots all share one address,
// and are limited for each channel. The proxy is among them, or anyone's proxy could answer 429 for everyone.
func (d Destination) rateLimitKey() Destination {
	key := Destination{Type: d.Type, Address: d.Address, Proxy: d.Proxy}
	if formats[d.Type].bearer && d.Token != "" {
		key.Token, key.Channel = d.Token, d.Channel
	}
	return key
}

func (qs *queues) retain(key Destination) *queue {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q := qs.byKey[key]
	if q == nil {
		q = &queue{turn: fair.NewSemaphore(1)}
		q.idle = time.AfterFunc(idleQueueTTL, func() { qs.removeIfIdle(key) })
		qs.byKey[key] = q
	}
	q.users++
	return q
}

// release undoes retain, and keeps the queue for at least keep.
func (qs *queues) release(q *queue, keep time.Duration) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if until := time.Now().Add(keep); until.After(q.keepUntil) {
		q.keepUntil = until
	}
	if q.users--; q.users == 0 {
		q.idle.Reset(time.Until(q.keepUntil))
	}
}

func (qs *queues) removeIfIdle(key Destination) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if q := qs.byKey[key]; q != nil && q.users == 0 && !time.Now().Before(q.keepUntil) {
		delete(qs.byKey, key)
	}
}

// maxPause limits the wait that a service can ask for.
const maxPause = time.Hour

// isRateLimited is true of a failure that is the service's rate limit.
func isRateLimited(f *httpclient.Failure) bool { return f.Status == http.StatusTooManyRequests }

// failureOf returns the failure that err wraps, or else an empty one, which is not transient.
func failureOf(err error) *httpclient.Failure {
	failure, _ := errors.AsType[*httpclient.Failure](err)
	return cmp.Or(failure, &httpclient.Failure{})
}

// pauseAfter returns how long a reply asks its address to be left alone. A rate limit gets at least backoff.
func (f format) pauseAfter(header http.Header, err error, backoff time.Duration) (pause time.Duration) {
	failure := failureOf(err)
	if failure.Transient {
		pause, _ = httpclient.RetryAfter(header.Get("Retry-After"), time.Now())
	}
	if f.pause != nil {
		pause = max(pause, f.pause(header, failure.Body))
	}
	if isRateLimited(failure) {
		pause = max(pause, backoff)
	}
	return min(pause, maxPause)
}

// parseSeconds reads a number that may have a fraction. Anything else is zero.
func parseSeconds(text string) time.Duration {
	if n, err := strconv.ParseFloat(text, 64); err == nil && n > 0 {
		return time.Duration(min(n, maxPause.Seconds()) * float64(time.Second))
	}
	return 0
}

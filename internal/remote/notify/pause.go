package notify

import (
	"net/http"
	"strconv"
	"time"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

// maxPause limits the wait that a service can ask for.
const maxPause = time.Hour

// throttled is true of a failure that is the service's rate limit.
func throttled(f *httpclient.Failure) bool { return f != nil && f.Status == http.StatusTooManyRequests }

// pauseAfter returns how long a reply asks its address to be left alone. A rate limit gets at least backoff.
func (f format) pauseAfter(header http.Header, failure *httpclient.Failure, backoff time.Duration) (pause time.Duration) {
	var body string
	if failure != nil {
		body = failure.Body
	}
	if failure != nil && failure.Transient {
		pause, _ = httpclient.RetryAfter(header.Get("Retry-After"), time.Now())
	}
	if f.pause != nil {
		pause = max(pause, f.pause(header, body))
	}
	if throttled(failure) {
		pause = max(pause, backoff)
	}
	return min(pause, maxPause)
}

// seconds reads a number that may have a fraction. Anything else is zero.
func seconds(text string) time.Duration {
	if n, err := strconv.ParseFloat(text, 64); err == nil && n > 0 {
		return time.Duration(min(n, maxPause.Seconds()) * float64(time.Second))
	}
	return 0
}

package httpclient

import (
	"crypto/tls"
	"errors"
	"net/http"
	"strconv"
	"time"
)

const maxBackoff = 30 * time.Second

func transientStatus(status int) bool {
	return status == http.StatusTooManyRequests || (status >= 500 && status != http.StatusNotImplemented)
}

func transientError(err error) bool {
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, refused := errors.AsType[refusal](err)
	return !badCertificate && !refused && !errors.Is(err, errTooManyRedirects)
}

// pause is the wait after the given attempt, counted from 1. A Retry-After
// header, in seconds or as a date, wins over the doubling back-off.
func pause(attempt int, retryAfter string, now time.Time) time.Duration {
	if asked, ok := RetryAfter(retryAfter, now); ok {
		return asked
	}
	return min(time.Second<<min(attempt-1, 5), maxBackoff)
}

// RetryAfter reads the value of that header, and reports whether it is valid.
func RetryAfter(value string, now time.Time) (time.Duration, bool) {
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	if date, err := http.ParseTime(value); err == nil {
		return max(date.Sub(now), 0), true
	}
	return 0, false
}

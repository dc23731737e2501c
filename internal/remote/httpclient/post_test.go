package httpclient

import (
	"testing"
	"time"
)

func TestPause(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for retryAfter, want := range map[string]time.Duration{
		"0":                             0,
		"86400":                         24 * time.Hour,
		"Thu, 01 Jan 2026 00:00:42 GMT": 42 * time.Second,
		"Wed, 31 Dec 2025 00:00:00 GMT": 0,
		"-1":                            30 * time.Second,
		"soon":                          30 * time.Second,
	} {
		if got := retryDelay(100, retryAfter, now); got != want {
			t.Errorf("Retry-After %q: got %s, want %s", retryAfter, got, want)
		}
	}
}

package loadtester

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

func target(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// burst is a short, blocking load, with changes.
func burst(url string, changes metadata) string {
	m := metadata{
		"type": "http", "url": url, "rate": "100", "duration": "100ms", "blocking": "true", "returnCmdOutput": "true",
	}
	maps.Copy(m, changes)
	return hook("web", m)
}

func TestLoadSendsTheRequestDescribed(t *testing.T) {
	var seen atomic.Int64
	url := target(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got := fmt.Sprintln(r.Method, r.Host, r.URL, r.Header["X-Team"], string(body), r.Close)
		if want := "POST shop.example /cart?id=1 [a b: c] {} true\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		seen.Add(1)
	})
	m := metadata{"method": "post", "headers": "Host: shop.example\nX-Team: a\n\n" +
		"x-team:b: c\n", "body": "{}", "keepAlive": "false"}
	got := launch(t).expect(t, "/", burst(url+"/cart?id=1", m), 200, "")
	if want := fmt.Sprintf("%d sent, 0 failed\n", seen.Load()); got != want || seen.Load() == 0 {
		t.Errorf("got %q, want %q and some load", got, want)
	}
}

func TestLoadIsJudgedByItsFailures(t *testing.T) {
	url := target(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/broken", http.StatusFound)
		case "/slow":
			<-r.Context().Done()
		default:
			w.WriteHeader(http.StatusBadGateway)
		}
	})
	lt := launch(t)
	lt.expect(t, "/", burst(url+"/broken", nil), 500, "the last with status 502")
	lt.expect(t, "/", burst(url+"/broken", metadata{"maxFailurePercent": "99.5"}), 500,
		"more than 99.5% of requests failed")
	lt.expect(t, "/", burst(url+"/broken", metadata{"maxFailurePercent": "100"}), 200, "status 502")
	lt.expect(t, "/", burst(url+"/broken", metadata{"blocking": ""}), 202, "")
	lt.expect(t, "/", burst(url+"/moved", nil), 200, " 0 failed")
	if body := lt.expect(t, "/", burst(url+"/slow?key=sesame", metadata{"requestTimeout": "10ms"}), 500,
		"requests failed"); strings.Contains(body, "sesame") {
		t.Errorf("the URL is quoted: %s", body)
	}
}

func TestLoadKeepsToItsConcurrencyAndDiesWithItsCaller(t *testing.T) {
	var arrived, left atomic.Int64
	url := target(t, func(_ http.ResponseWriter, r *http.Request) {
		arrived.Add(1)
		<-r.Context().Done()
		left.Add(1)
	})
	lt := launch(t)
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	go lt.send(ctx, "/",
		burst(url, metadata{"rate": "1000", "concurrency": "3", "duration": "5m", "requestTimeout": "5m"}))
	assert.Eventually(t, longWait, func() error {
		return assert.ErrorUnless(arrived.Load() >= 3, "still waiting for three requests")
	})
	hangUp()
	lt.awaitMetric(t, `tasks_total{outcome="killed",type="http"} 1`)
	assert.Eventually(t, longWait, func() error {
		return assert.ErrorUnless(left.Load() == arrived.Load(), "still waiting for the requests to end")
	})
	if arrived.Load() != 3 {
		t.Errorf("%d requests arrived, want 3", arrived.Load())
	}
}

func TestPaceKeepsItsRateAndBuildsNoBacklog(t *testing.T) {
	// After a stall come the turn on offer and the one tick that waited.
	for stall, want := range map[time.Duration]int{0: 100, 5050 * time.Millisecond: 52} {
		synctest.Test(t, func(t *testing.T) {
			due := make(chan struct{})
			go load{rate: 10, duration: 9950 * time.Millisecond}.schedule(t.Context(), due)
			<-due
			<-time.After(stall) // on the bubble's clock
			got := 1
			for range due {
				got++
			}
			if got != want {
				t.Errorf("with a stall of %v: got %d turns, want %d", stall, got, want)
			}
		})
	}
}

func TestBadLoadIsRefused(t *testing.T) {
	url := target(t, func(http.ResponseWriter, *http.Request) { t.Error("load was sent") })
	lt := launch(t, "-timeout=1m")
	for key, values := range map[string][]string{
		"url":               {"", "localhost", "ftp://localhost", "http://"},
		"method":            {"G T"},
		"headers":           {"no colon", "A B: c", "A: b\x00"},
		"rate":              {"0", "-1", "1001", "NaN", "fast"},
		"duration":          {"0s", "61s", "10"},
		"concurrency":       {"0", "201", "1.5"},
		"requestTimeout":    {"-1s"},
		"maxFailurePercent": {"101", "5%"},
		"blocking":          {"yes"},
		"keepAlive":         {"no"},
	} {
		for _, value := range values {
			lt.expect(t, "/", burst(url, metadata{key: value}), 400, "metadata."+key)
		}
	}
}

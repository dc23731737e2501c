package notify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/haldane-cd/haldane/internal/fair"
	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// chat is a service in memory, so that its clock is synctest's.
type chat struct {
	t      *testing.T
	sender *Sender
	began  time.Time
	// replies are given in order, and then an empty 200.
	replies []reply

	mu      sync.Mutex
	posts   []posted
	sending sync.WaitGroup
}

type reply struct {
	status int
	body   string
	header map[string]string
}

type posted struct {
	at   time.Duration
	body string
	path string
}

func newChat(t *testing.T, replies ...reply) *chat {
	t.Helper()
	c := &chat{t: t, began: time.Now(), replies: replies}
	c.sender = NewSender(httpclient.NewClients(httpclient.Policy{}).Wrapped(func(http.RoundTripper) http.RoundTripper {
		return c
	}))
	return c
}

func (c *chat) RoundTrip(r *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(r.Body)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.posts = append(c.posts, posted{time.Since(c.began), string(body), r.URL.Path})
	w := httptest.NewRecorder()
	if len(c.posts) <= len(c.replies) {
		next := c.replies[len(c.posts)-1]
		for name, value := range next.header {
			w.Header().Set(name, value)
		}
		w.WriteHeader(next.status)
		_, _ = w.WriteString(next.body)
	}
	resp := w.Result()
	resp.Request = r
	return resp, err
}

func at(format, path string) Destination {
	return Destination{Type: format, Address: "http://127.0.0.1/hooks/" + path}
}

// send starts an alert of a namespace, and returns once it is delivered or waits.
func (c *chat) send(to Destination, namespace string, severity v1beta1.AlertSeverity) {
	c.sending.Go(func() {
		err := c.sender.Deliver(fair.WithNamespace(c.t.Context(), namespace), Delivery{
			Message: Message{Text: "from" + namespace + string(severity), Severity: severity, Time: time.Now()},
			To:      func(context.Context) (Destination, error) { return to, nil }, Delayed: func(error) {},
		})
		if err != nil {
			c.t.Error(err)
		}
	})
	synctest.Wait()
}

// heard waits for every alert, and returns the time and the origin of each post.
func (c *chat) heard() (times []time.Duration, origins []string) {
	c.sending.Wait()
	for _, p := range c.posts {
		times, origins = append(times, p.at), append(origins,
			regexp.MustCompile(`from(\w+)`).FindStringSubmatch(p.body)[1])
	}
	return times, origins
}

func TestAnAlertWaitsAsLongAsItsServiceAsks(t *testing.T) {
	const tooMany = http.StatusTooManyRequests
	hasty := reply{status: tooMany, body: `{"retry_after": 0.000001}`}
	teamsBusy := reply{status: 200, body: "Webhook message delivery failed with error: Microsoft Teams endpoint " +
		"returned HTTP error 429"}
	for name, tc := range map[string]struct {
		format  string
		replies []reply
		want    string
	}{
		"Retry-After": {"slack", []reply{{tooMany, "", map[string]string{"Retry-After": "1337"}}}, "[0s 22m17s]"},
		"but not for ever": {"slack", []reply{{tooMany, "", map[string]string{"Retry-After": "999999"}}},
			"[0s 1h0m0s]"},
		"of a 503":       {"gchat", []reply{{503, "", map[string]string{"Retry-After": "90"}}}, "[0s 1m30s]"},
		"Discord's body": {"discord", []reply{{status: tooMany, body: `{"retry_after": 64.5}`}}, "[0s 1m4.5s]"},
		"a tiny wait":    {"discord", []reply{hasty, hasty, hasty}, "[0s 1s 3s 7s]"},
		"a wild body":    {"discord", []reply{{status: tooMany, body: `{"retry_after": -1e300}`}}, "[0s 1s]"},
		"Rocket.Chat's": {"rocket", []reply{
			{status: tooMany, body: `{"error":"Please slow down. You must wait 23 seconds before"}`},
		}, "[0s 23s]"},
		"Teams' 200": {"msteams", []reply{teamsBusy, teamsBusy, teamsBusy}, "[0s 1s 3s 7s]"},
		"Slack's 200": {"slack",
			[]reply{{200, `{"ok":false,"error":"ratelimited"}`, map[string]string{"Retry-After": "9"}}}, "[0s 9s]"},
		"a passing failure": {"gchat", slices.Repeat([]reply{{status: 502}}, 8),
			"[0s 1s 3s 7s 15s 31s 1m3s 2m3s 3m3s]"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := newChat(t, tc.replies...)
				c.send(at(tc.format, "one"), "shop", v1beta1.SeverityError)
				if times, _ := c.heard(); fmt.Sprint(times) != tc.want {
					t.Errorf("it was posted at %v, want %s", times, tc.want)
				}
			})
		})
	}
}

func TestFiftyRollbacksAtOnceKeepToTheServicesLimit(t *testing.T) {
	for format, last := range map[string]time.Duration{
		"rocket": 4 * time.Minute, "slack": 49 * time.Second, "gchat": 49 * time.Second, "msteams": 12 * time.Second,
		"discord": 4 * time.Second,
	} {
		t.Run(format, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := newChat(t)
				for range 50 {
					c.send(at(format, "one"), "shop", v1beta1.SeverityError)
				}
				times, _ := c.heard()
				if len(times) != 50 || times[49] != last {
					t.Fatalf("they were posted at %v, want the last at %s", times, last)
				}
				for _, p := range c.posts {
					if strings.Contains(p.body, "Happened at") != (p.at >= lateAfter) {
						t.Errorf("after %s it says %s", p.at, p.body)
					}
				}
				<-time.After(idleQueueTTL)
				synctest.Wait()
				c.sender.queues.mu.Lock()
				defer c.sender.queues.mu.Unlock()
				if len(c.sender.queues.byKey) > 0 { // which it also is if an alert that was posted still holds it
					t.Error("the address is still remembered")
				}
			})
		})
	}
}

func TestDiscordIsPacedByWhatItSaysIsLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		left := func(n string) reply {
			return reply{
				status: 200, header: map[string]string{"X-RateLimit-Remaining": n, "X-RateLimit-Reset-After": "1.5"},
			}
		}
		c := newChat(t, left("1"), left("0"))
		for range 3 {
			c.send(at("discord", "one"), "shop", v1beta1.SeverityInfo)
		}
		if times, _ := c.heard(); fmt.Sprint(times) != "[0s 0s 1.5s]" {
			t.Errorf("they were posted at %v", times)
		}
	})
}

func TestErrorsGoFirstNamespacesTakeTurnsAndOtherAddressesDoNotWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newChat(t, reply{status: http.StatusTooManyRequests, header: map[string]string{"Retry-After": "65"}})
		for _, alert := range []string{"a info", "a info", "b warn", "a error", "a error", "b error"} {
			namespace, severity, _ := strings.Cut(alert, " ")
			c.send(at("slack", "shared"), namespace, v1beta1.AlertSeverity(severity))
		}
		c.send(at("slack", "other"), "c", v1beta1.SeverityInfo)
		times, origins := c.heard()
		want := []string{"ainfo", "cinfo", "aerror", "berror", "aerror", "ainfo", "bwarn", "ainfo"}
		if diff := cmp.Diff(want, origins); diff != "" || times[1] != 0 || times[2] != 65*time.Second {
			t.Errorf("at %v:\n%s", times, diff)
		}
	})
}

func TestTheDestinationIsReadAgainWhenTheTurnComes(t *testing.T) {
	type answer func(context.Context) (Destination, error)
	hook := func(path string) answer {
		return func(context.Context) (Destination, error) { return at("slack", path), nil }
	}
	old, rotated := hook("old"), hook("new")
	hangs := func(ctx context.Context) (Destination, error) { <-ctx.Done(); return Destination{}, ctx.Err() }
	for name, tc := range map[string]struct {
		answers []answer
		want    string
	}{
		"it waits in the new line": {[]answer{old, rotated, rotated}, "[0s old 0s new 1m0s old 1m30s new]"},
		"a slow read is cut short": {[]answer{old, hangs, old, old}, "[0s old 0s new 1m5s old 1m6s old]"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				busy := func(wait string) reply { return reply{503, "", map[string]string{"Retry-After": wait}} }
				c := newChat(t, busy("60"), busy("90"))
				for _, to := range []answer{old, rotated} {
					_ = c.sender.attempt(t.Context(), Delivery{To: to}, 0) // it fails, and pauses its line
				}
				c.sending.Go(func() {
					err := c.sender.Deliver(t.Context(), Delivery{To: func(ctx context.Context) (Destination, error) {
						next := tc.answers[0]
						tc.answers = tc.answers[1:]
						return next(ctx)
					}})
					if err != nil {
						t.Error(err)
					}
				})
				synctest.Wait()
				c.send(at("slack", "old"), "shop", v1beta1.SeverityInfo)
				c.sending.Wait()
				var got []any
				for _, p := range c.posts {
					got = append(got, p.at, strings.TrimPrefix(p.path, "/hooks/"))
				}
				if fmt.Sprint(got) != tc.want {
					t.Errorf("the posts are %v, want %s", got, tc.want)
				}
			})
		})
	}
}

func TestSlackBotsHaveALineForEachTokenAndChannel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newChat(t)
		for _, bot := range [][2]string{{"one", "a"}, {"two", "a"}, {"one", "b"}, {"one", "a"}} {
			to := at("slack", "chat.postMessage")
			to.Token, to.Channel = bot[0], bot[1]
			c.send(to, "shop", v1beta1.SeverityInfo)
		}
		if times, _ := c.heard(); fmt.Sprint(times) != "[0s 0s 0s 1s]" {
			t.Errorf("they were posted at %v", times)
		}
	})
}

func TestADelayIsReportedOnceAndADeliveryEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newChat(t, slices.Repeat([]reply{{status: 500}}, 100)...)
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
		defer cancel()
		var delays []string
		err := c.sender.Deliver(ctx, Delivery{
			To:      func(context.Context) (Destination, error) { return at("gchat", "one"), nil },
			Delayed: func(err error) { delays = append(delays, fmt.Sprint(time.Since(c.began), " ", err)) },
		})
		if !errors.Is(err, context.DeadlineExceeded) || fmt.Sprint(delays) != "[3s gchat at 127.0.0.1: status 500]" {
			t.Errorf("it ended with %v, after the reports %q", err, delays)
		}
	})
}

func TestAChannelIsSentOnlyWhenItIsSetOrNeeded(t *testing.T) {
	for _, tc := range []struct{ format, channel, token, want string }{
		{"rocket", "", "", ""},
		{"rocket", "", "token", ""},
		{"rocket", "ops", "", `"channel":"ops"`},
		{"slack", "", "", `"channel":"general"`},
		{"slack", "", "token", `"channel":"general"`},
		{"slack", "ops", "token", `"channel":"ops"`},
	} {
		spec := v1beta1.AlertProviderSpec{Type: tc.format, Channel: tc.channel, SecretRef: &v1beta1.SecretReference{}}
		d, err := Resolve(spec, map[string][]byte{"address": []byte("https://chat.test"), "token": []byte(tc.token)})
		assert.Must(t, err)
		body, err := encode(formats[d.Type].body(d, Message{}))
		if got := regexp.MustCompile(`"channel":"\w*"`).Find(body); err != nil || string(got) != tc.want {
			t.Errorf("%+v sends %s: %v", tc, got, err)
		}
	}
}

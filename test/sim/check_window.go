package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/test/sim/model"
)

// reaction is how long a healthy controller may take to act on a change.
const reaction = 300 * time.Millisecond

// attention tracks when the controller cannot know or cannot act: it is down, a cache is stale,
// its writes fail, or the Canary is suspended. Lapses less than a reaction apart count as one.
type attention struct{ from, until model.Instant }

func (t *attention) lapse(now model.Instant, lasting time.Duration) {
	if now > t.until+reaction {
		t.from = now
	}
	t.until = max(t.until, now+lasting)
}

// distract notes a lapse that affects every app.
func (s *sim) distract(lasting time.Duration) {
	for _, a := range s.apps {
		a.lapse(lasting)
	}
}

// lapse notes a time in which the controller cannot even take the app's traffic back.
func (a *app) lapse(lasting time.Duration) {
	a.attention.lapse(a.Now(), lasting)
	a.helplessUntil = max(a.helplessUntil, a.Now()+lasting)
}

// distractForRetry allows for the back-off after a failed write, which doubles, and so is about
// as long as writes have been failing.
func (s *sim) distractForRetry() {
	if s.Now() > s.retryUntil+reaction {
		s.failingSince = s.Now()
	}
	s.retryUntil = s.Now() + (s.Now() - s.failingSince) + reaction
	s.distract(s.retryUntil - s.Now())
}

// horizon is the time before which the controller must have known, and acted on, everything.
func (a *app) horizon() model.Instant {
	if a.Now() <= a.attention.until+reaction {
		return a.attention.from - reaction
	}
	return a.Now() - reaction
}

// moment is the true state of an app's two sides.
type moment struct {
	primarySize, primaryReady int
	targetSize, targetReady   int
	// lead is the version of the target's oldest ready pod, and leadReady the number that run it.
	lead      model.Version
	leadReady int
	// primaryLost is true while the primary cannot be given requests, whatever pods it has: its Service lists none,
	// or the canary covers for it until the proxies know of them.
	primaryLost bool
	// route is what the API's objects say.
	route model.Routing
}

// runs reports whether the target's ready pods, if it has any, all run one version.
func (m moment) runs(v model.Version) bool {
	return m.targetReady == 0 || m.lead == v && m.leadReady == m.targetReady
}

func primarySize(m moment) int { return m.primarySize }

// dated is a moment with the time at which it began.
type dated struct {
	moment
	at model.Instant
}

// history lists each moment.
type history []dated

func (a *app) present() moment {
	m := moment{primarySize: a.primary.Replicas, primaryReady: a.primary.Ready(), targetSize: a.target.Replicas, targetReady: a.target.Ready()}
	m.route, m.primaryLost = a.traffic.Written, a.primaryLost()
	for _, p := range a.target.Pods {
		if p.Ready && (m.leadReady == 0 || p.Version == m.lead) {
			m.lead = p.Version
			m.leadReady++
		}
	}
	return m
}

// remember adds the present to the history, if it is new.
func (a *app) remember() {
	m := a.present()
	if n := len(a.history); n == 0 || a.history[n-1].moment != m {
		a.history = append(a.history, dated{m, a.Now()})
	}
}

func (h history) last() moment {
	if len(h) == 0 {
		return moment{}
	}
	return h[len(h)-1].moment
}

// ever reports whether a test held at any time from since until now.
func (h history) ever(since model.Instant, test func(moment) bool) bool {
	for _, m := range slices.Backward(h) {
		if held := test(m.moment); held || m.at <= since {
			return held
		}
	}
	return false
}

// between reports whether a test held at any time after from and before to.
func (h history) between(from, to model.Instant, test func(moment) bool) bool {
	n, _ := slices.BinarySearchFunc(h, to, func(m dated, to model.Instant) int { return cmp.Compare(m.at, to) })
	return from < to && h[:n].ever(from, test)
}

// least returns the lowest that a number has been from since until now.
func (h history) least(since model.Instant, number func(moment) int) int {
	least := number(h[len(h)-1].moment)
	h.ever(since, func(m moment) bool {
		least = min(least, number(m))
		return false
	})
	return least
}

// lately reports whether a test held at any time that the controller may still take for the present.
func (a *app) lately(test func(moment) bool) bool { return a.history.ever(a.horizon(), test) }

// overdue reports whether a state that the controller must end has lasted from before the horizon.
// since is the caller's record of when it began.
func (a *app) overdue(since *model.Instant, holds bool) bool {
	if !holds {
		*since = 0
		return false
	}
	if *since == 0 {
		*since = a.Now()
	}
	return *since < a.horizon()
}

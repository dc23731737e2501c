package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/test/sim/model"
)

// reactionTime is how long a healthy controller may take to act on a change.
const reactionTime = 300 * time.Millisecond

// downtime records when the controller cannot know or cannot act: it is down, a cache is stale,
// its writes fail, or the Canary is suspended. Spells less than reactionTime apart count as one.
type downtime struct{ from, until model.Instant }

func (t *downtime) extend(now model.Instant, lasting time.Duration) {
	if now > t.until+reactionTime {
		t.from = now
	}
	t.until = max(t.until, now+lasting)
}

// noteDowntimeForAll notes downtime that affects every app.
func (s *sim) noteDowntimeForAll(lasting time.Duration) {
	s.group.noteDowntime(lasting)
	for _, a := range s.apps {
		a.noteDowntime(lasting)
	}
}

// noteDowntime notes a time in which the controller cannot even take the app's traffic back.
func (a *app) noteDowntime(lasting time.Duration) {
	a.downtime.extend(a.Now(), lasting)
	a.cannotRollBackUntil = max(a.cannotRollBackUntil, a.Now()+lasting)
}

// noteBackoff allows for the back-off after a failed write, which doubles, and so is about
// as long as writes have been failing.
func (s *sim) noteBackoff() {
	if s.Now() > s.retryUntil+reactionTime {
		s.failingSince = s.Now()
	}
	s.retryUntil = s.Now() + (s.Now() - s.failingSince) + reactionTime
	s.noteDowntimeForAll(s.retryUntil - s.Now())
}

// knownUntil is the time before which the controller must have known, and acted on, everything.
func (a *app) knownUntil() model.Instant {
	if a.Now() <= a.downtime.until+reactionTime {
		return a.downtime.from - reactionTime
	}
	return a.Now() - reactionTime
}

// appState is the true state of an app's two sides.
type appState struct {
	primarySize, primaryReady int
	targetSize, targetReady   int
	// version is the version of the target's oldest ready pod, and versionReady the number that run it.
	version      model.Version
	versionReady int
	// primaryLost is true while the primary cannot be given requests, whatever pods it has: its Service lists none,
	// or the canary covers for it until the proxies know of them.
	primaryLost bool
	// route is what the API's objects say.
	route model.Routing
}

// runs reports whether the target's ready pods, if it has any, all run one version.
func (m appState) runs(v model.Version) bool {
	return m.targetReady == 0 || m.version == v && m.versionReady == m.targetReady
}

func primarySize(m appState) int { return m.primarySize }

// timedState is an appState with the time at which it began.
type timedState struct {
	appState
	at model.Instant
}

// history lists each state that an app has been in.
type history []timedState

func (a *app) currentState() appState {
	m := appState{
		primarySize: a.primary.Replicas, primaryReady: a.primary.Ready(), targetSize: a.target.Replicas,
		targetReady: a.target.Ready(),
	}
	m.route, m.primaryLost = a.traffic.Written, a.primaryLost()
	for _, p := range a.target.Pods {
		if p.Ready && (m.versionReady == 0 || p.Version == m.version) {
			m.version = p.Version
			m.versionReady++
		}
	}
	return m
}

// recordState adds the present to the history, if it is new.
func (a *app) recordState() {
	m := a.currentState()
	if n := len(a.history); n == 0 || a.history[n-1].appState != m {
		a.history = append(a.history, timedState{m, a.Now()})
	}
}

func (h history) last() appState {
	if len(h) == 0 {
		return appState{}
	}
	return h[len(h)-1].appState
}

// ever reports whether a test held at any time from since until now.
func (h history) ever(since model.Instant, test func(appState) bool) bool {
	for _, m := range slices.Backward(h) {
		if held := test(m.appState); held || m.at <= since {
			return held
		}
	}
	return false
}

// between reports whether a test held at any time after from and before to.
func (h history) between(from, to model.Instant, test func(appState) bool) bool {
	n, _ := slices.BinarySearchFunc(h, to, func(m timedState, to model.Instant) int { return cmp.Compare(m.at, to) })
	return from < to && h[:n].ever(from, test)
}

// least returns the lowest that a number has been from since until now.
func (h history) least(since model.Instant, number func(appState) int) int {
	least := number(h[len(h)-1].appState)
	h.ever(since, func(m appState) bool {
		least = min(least, number(m))
		return false
	})
	return least
}

// recently reports whether a test held at any time that the controller may still take for the present.
func (a *app) recently(test func(appState) bool) bool { return a.history.ever(a.knownUntil(), test) }

// overdue reports whether a state that the controller must end has lasted from before knownUntil.
// since is the caller's record of when it began.
func (a *app) overdue(since *model.Instant, holds bool) bool {
	if !holds {
		*since = 0
		return false
	}
	if *since == 0 {
		*since = a.Now()
	}
	return *since < a.knownUntil()
}

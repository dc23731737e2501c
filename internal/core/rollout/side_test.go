package rollout_test

import (
	"time"

	"github.com/haldane-cd/haldane/internal/core/rollout"
)

const podStartup = 2 * time.Second

// side models a workload. New pods take podStartup, and old ones serve until then.
type side struct {
	// revision is the one that it is set to run, and running that of its available pods.
	revision, running  string
	desired, available int32
	readyAt            time.Time

	// failsOn is a revision whose pods never start.
	failsOn string
	// quota is the most pods that can start, if it is not zero.
	quota     int32
	stalledAt time.Time
	limits    *rollout.Limits
	requested int32
	// leaving counts old pods that its Service still lists.
	leaving  int32
	listedAt time.Time
	paused   bool
	// recreates stops all pods before those of another revision start.
	recreates bool
}

// set reports whether it changed anything.
func (s *side) set(revision string, size int32, now time.Time) bool {
	if revision == s.revision && size == s.desired {
		return false
	}
	if s.recreates && revision != s.revision {
		s.available = 0
	}
	if size != s.desired {
		s.requested = 0
	}
	s.revision, s.desired, s.available, s.readyAt = revision, size, min(s.available, size), now.Add(podStartup)
	if size == 0 {
		s.readyAt = time.Time{}
	}
	return true
}

// crash loses every pod for good.
func (s *side) crash() { s.available, s.failsOn = 0, s.revision }

// mend lets the missing pods start.
func (s *side) mend(now time.Time) { s.failsOn, s.quota, s.readyAt = "", 0, now.Add(podStartup) }

func (s *side) tick(now time.Time) {
	if s.readyAt.IsZero() || now.Before(s.readyAt) {
		return
	}
	if s.readyAt = (time.Time{}); s.revision == s.failsOn {
		return
	}
	s.running, s.available = s.revision, s.desired
	if s.quota > 0 {
		s.available = min(s.desired, s.quota)
	}
}

func (s *side) observe(name string) rollout.Side {
	return rollout.Side{
		Name: name, Missing: s.revision == "", Revision: s.revision,
		Desired: s.desired, Pods: s.desired, Available: s.available,
		RolledOut: s.available == 0 || s.running == s.revision,
		StalledAt: s.stalledAt, NoRoom: s.quota > 0 && s.desired > s.quota, ListedAt: s.listedAt, Paused: s.paused,
		Requested: s.requested, RequestedInManifest: true, Leaving: s.leaving, Limits: s.limits, Recreates: s.recreates,
	}
}

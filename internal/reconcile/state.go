package reconcile

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// state is what the process keeps about one Canary between passes. No outcome depends on it.
// The queue gives a Canary to one worker at a time, so it needs no lock.
type state struct {
	uid       types.UID
	applier   *kube.Applier
	memory    snapshot.Memory
	attendant Attendant
	// storeErr is why the last attempt to store a revision failed.
	storeErr error
	// storeRetryAt is when to try again, if that attempt hung while the candidate had traffic.
	storeRetryAt time.Time
	doubt        doubt
	// A Canary whose pass panicked is halted until quietUntil, or until its spec changes.
	quietUntil      time.Time
	quietGeneration int64
	panicked        string
	// warmingSince is when passes began to find a cache still filling, while the candidate had traffic.
	warmingSince time.Time
	storing
	tenure
}

// stateOf returns the state of a Canary, or nil for one that is gone, another shard's, or going with no hand-back.
func (r *Reconciler) stateOf(key types.NamespacedName, canary *snapshot.Canary) *state {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.states[key]
	gone := canary == nil || canary.Foreign() || canary.DeletionTimestamp != nil && !snapshot.Finalizes(canary.View)
	if s != nil && (gone || s.uid != canary.UID) {
		s.dismiss()
		delete(r.states, key)
		s = nil
	}
	if s == nil && !gone {
		if r.states == nil {
			r.states = map[types.NamespacedName]*state{}
		}
		s = &state{uid: canary.UID, applier: r.Cache.Applier(), attendant: r.Attend(key)}
		r.states[key] = s
	}
	return s
}

// dismiss ends all that is under way for a Canary.
func (s *state) dismiss() {
	s.attendant.Dismiss()
	if s.applier.Cancel(); s.labeller != nil {
		s.labeller.Cancel()
	}
}

// problems words the writes that do not stick for the Canary's status.
func (s *state) problems() (problems []v1beta1.Problem) {
	if s.storeErr != nil {
		problems = append(problems, problem.Notice("WriteFailed", "the revision cannot be stored: %v", s.storeErr))
	}
	for _, t := range append(s.applier.Troubles(), s.labelTroubles()...) {
		if t.Err != nil {
			problems = append(problems, problem.Notice("WriteFailed", "%v", t.Err))
		} else {
			problems = append(problems, problem.Notice("Reverted", "%s: %q keeps changing %s back, so Haldane repairs it with back-off: %s",
				t.Object, t.Writer, strings.Join(t.Fields, ", "), cure(t)))
		}
	}
	return problems
}

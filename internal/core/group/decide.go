// Package group decides the life of a CanaryGroup's release. It is pure: it holds no client and reads no clock.
//
// A group writes only its own status. That has an instruction for each member, which the member's own decision in
// package rollout carries out, and the group learns from the member's status what came of it.
//
// Read release.go for how a release begins and ends, settle.go for what belongs to it, stage.go for how it advances,
// admit.go for what holds its start, and failure.go for how it is taken back.
package group

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// Observation is the state of the cluster around one group.
type Observation struct {
	// Canaries has, by name, the members that exist. One that is another shard's is there, and nil.
	Canaries map[string]*v1beta1.Canary
	Freeze   *v1beta1.Freeze
	// Limited is true when a release needs a slot, and Granted when this one has been given one.
	Limited, Granted bool
	// WatchingSince is when this controller took charge. The members may not have been looked at before it.
	WatchingSince time.Time
}

// Decision is what should happen next to a group.
type Decision struct {
	Status v1alpha1.CanaryGroupStatus
	// Changed is whether Status differs from the stored one.
	Changed bool
	// Events are to be emitted once Status is stored.
	Events []rollout.Event
	// WakeAt is when to decide again if nothing else happens. Zero means never.
	WakeAt time.Time
}

// Decide returns what should happen next to g, which it does not modify. Storing the status is its only effect.
func Decide(g *v1alpha1.CanaryGroup, obs Observation, opts rollout.Options, now time.Time) Decision {
	d := &decision{group: g, status: g.Status.DeepCopy(), obs: obs, opts: opts, now: now.Truncate(time.Microsecond)}
	d.readMembers()
	for _, m := range d.members {
		d.countEndedRuns(m)
	}
	d.recallFailure()
	d.progress()
	if d.applyCommand() {
		d.progress()
	}
	d.announceStage()
	d.pruneAlerts()
	d.completeStatus()
	return Decision{
		Status: *d.status, Changed: !equality.Semantic.DeepEqual(d.status, &g.Status),
		Events: d.events, WakeAt: d.wakeAt,
	}
}

// decision is one call of Decide.
type decision struct {
	// group has the stored status, and status is the next one as far as it has been decided.
	group   *v1alpha1.CanaryGroup
	status  *v1alpha1.CanaryGroupStatus
	members []member
	obs     Observation
	opts    rollout.Options
	now     time.Time

	events []rollout.Event
	wakeAt time.Time
}

// progress takes the release as far as it can go, and begins the next if one is due.
func (d *decision) progress() {
	if d.status.Release.Active() {
		d.continueRelease()
	}
	if !d.status.Release.Active() && d.releaseIsDue() {
		d.beginRelease(d.takenBack())
		d.continueRelease()
	}
	if !d.status.Release.Active() {
		d.rest()
	}
}

func (d *decision) continueRelease() {
	release := d.status.Release
	if release.Hold = ""; release.Failure == nil {
		d.advance()
	}
	if release.Failure != nil {
		d.takeBack()
	}
}

// waitUntil asks for another decision at t, and reports whether that has come.
func (d *decision) waitUntil(t time.Time) bool {
	if d.now.Before(t) && (d.wakeAt.IsZero() || t.Before(d.wakeAt)) {
		d.wakeAt = t
	}
	return !d.now.Before(t)
}

// second is the time, for the fields that are stored to the second.
func (d *decision) second() metav1.Time { return metav1.NewTime(d.now.Truncate(time.Second)) }

func (d *decision) event(format string, args ...any) {
	d.events = append(d.events, rollout.Event{Message: fmt.Sprintf(format, args...)})
}

func (d *decision) warn(format string, args ...any) {
	d.events = append(d.events, rollout.Event{Warning: true, Message: fmt.Sprintf(format, args...)})
}

// appendLimited appends an item, and drops the oldest that are over the limit.
func appendLimited[T any](items []T, item T, limit int) []T {
	return append(items[max(0, len(items)+1-limit):], item)
}

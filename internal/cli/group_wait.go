package cli

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// groupWaiter follows the revisions that a group's members had when the wait began. This file reads the cluster, and
// group_verdict.go judges what was read.
type groupWaiter struct {
	*progress
	cluster *cluster
	name    string
	began   time.Time

	// group and canaries are as they were last read.
	group    *v1alpha1.CanaryGroup
	canaries map[string]*v1beta1.Canary
	// members holds those that exist, in the order of the spec.
	members []*awaitedMember
	// lastEnded is the last release that had ended when the wait began.
	lastEnded int64
}

// awaitedMember follows one member's revision.
type awaitedMember struct {
	waiter
	// changed is true if the revision was yet to be released. Only such a one can be superseded.
	changed, superseded bool
}

// takenUp reports whether the Canary's status is about the awaited revision.
func (m *awaitedMember) takenUp() bool {
	return m.isAwaited(m.canary.Status.TakenRevision) && m.canary.Status.ObservedGeneration >= m.canary.Generation
}

func (w *groupWaiter) await(ctx context.Context) (*verdict, error) {
	if err := w.read(ctx); err != nil {
		return nil, err
	}
	w.begin(time.Now())
	return w.pollForVerdict(ctx, w.check)
}

func (w *groupWaiter) begin(now time.Time) {
	w.began = now
	if r := w.group.Status.Release; r.Active() {
		w.lastEnded = r.ID - 1
	} else if r != nil {
		w.lastEnded = r.ID
	}
}

// check reads the targets, then the Canaries and then the group, so that none is older than what it reports on.
func (w *groupWaiter) check(ctx context.Context) (*verdict, error) {
	for _, m := range w.members {
		if err := w.identify(ctx, m); err != nil {
			return nil, fmt.Errorf("member %s: %w", m.name, err)
		}
	}
	if err := w.read(ctx); err != nil {
		return nil, err
	}
	v, progress, err := w.findVerdict(time.Now())
	if v == nil && err == nil {
		w.printOnce(progress)
	}
	return v, err
}

// identify reads a member's target only while its Canary reports on another revision. So a release that is under way
// costs two requests at each look, however many members it has.
func (w *groupWaiter) identify(ctx context.Context, m *awaitedMember) (err error) {
	if !m.takenUp() {
		if m.superseded, err = m.identify(ctx, m.canary); err != nil {
			return err
		}
		if m.superseded && !m.changed { // its first change joins the release, and is waited for too
			m.desired, m.ids = nil, nil
			if m.superseded, err = m.identify(ctx, m.canary); err != nil {
				return err
			}
		}
	}
	w.noteChange(m)
	return nil
}

func (w *groupWaiter) noteChange(m *awaitedMember) {
	s := &w.group.Status
	inRelease := s.Release.Active() && slices.ContainsFunc(s.Members, func(entry v1alpha1.Member) bool {
		return entry.Name == m.name && entry.State != v1alpha1.MemberUnchanged && m.isAwaited(entry.Revision)
	})
	promoted := m.canary.Status.PromotedRevision
	m.changed = m.changed || inRelease || m.desired != nil && promoted != "" && !m.isAwaited(promoted)
}

func (w *groupWaiter) read(ctx context.Context) error {
	canaries, err := w.cluster.canariesByName(ctx)
	if err != nil {
		return err
	}
	g, err := w.cluster.group(ctx, w.name)
	if err != nil {
		return err
	}
	if w.group != nil && w.group.UID != g.UID { // one that is made again counts from 1
		w.lastEnded = 0
	}
	w.update(g, canaries)
	return nil
}

// update keeps what is known of each member, unless its Canary is another, or has had its first status.
func (w *groupWaiter) update(g *v1alpha1.CanaryGroup, canaries map[string]*v1beta1.Canary) {
	known := map[string]*awaitedMember{}
	for _, m := range w.members {
		known[m.name] = m
	}
	w.group, w.canaries, w.members = g, canaries, nil
	for _, name := range g.Spec.Members() {
		c, m := canaries[name], known[name]
		if c == nil {
			continue
		}
		if m == nil || m.canary.UID != c.UID || m.canary.Status.ConfigUntracked != c.Status.ConfigUntracked {
			// The end of one run is no verdict, since the group may yet undo or retry it.
			m = &awaitedMember{waiter: waiter{
				progress: w.progress, cluster: w.cluster, name: name, lastEndedRun: math.MaxInt64,
			}}
		}
		m.canary, w.members = c, append(w.members, m)
	}
}

// awaitWatch follows the watches of the members that were promoted, until one fails or all are over.
func (w *groupWaiter) awaitWatch(ctx context.Context, promotion *verdict) (*verdict, error) {
	// The group was read last, so it may have reported a promotion whose watch the Canaries did not yet show.
	if err := w.read(ctx); err != nil {
		return nil, err
	}
	watches := w.watches()
	return w.pollForVerdict(ctx, func(ctx context.Context) (*verdict, error) {
		if err := w.read(ctx); err != nil {
			return nil, err
		}
		return w.judgeWatches(ctx, watches, promotion)
	})
}

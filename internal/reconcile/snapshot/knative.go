package snapshot

import (
	"cmp"
	"slices"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/router"
	knativerouter "github.com/haldane-cd/haldane/internal/resource/router/knative"
	"github.com/haldane-cd/haldane/internal/resource/workload/knative"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// A Knative Service is its own workload, revision store and route, so this file stands in for those
// parts of the world. The id of a revision is Knative's name for it.

// knativeKind tells a Knative Service from a plain one in status.target.
const knativeKind = "Service.serving.knative.dev"

// isKnative is true if either the target or the provider says so. checkKnative wants both.
func (w *World) isKnative() bool {
	return knative.IsTarget(w.canary.Spec.TargetRef) || w.provider() == router.KnativeProvider
}

// knativeReads are the steps of Observe for a Knative Service.
func (w *World) knativeReads(p Pass) []func() {
	return []func(){w.checkKnative, w.readKnative, w.readKnativeWanted, func() { w.readKnativeTraffic(p.Writes) }, w.compileChecks}
}

func (w *World) checkKnative() {
	w.router = knativerouter.Router{}
	if target := w.canary.Spec.TargetRef; !knative.IsTarget(target) || target.Kind != knative.Services.Kind || w.provider() != router.KnativeProvider {
		w.report(problem.Halt("Unsupported", "provider knative releases a Knative Service, and no other provider does: correct spec.provider or spec.targetRef"))
		return
	}
	w.checkTargetKept()
	w.checkSupport()
}

func (w *World) readKnative() {
	c, obs := w.canary, &w.Observation
	name := "Knative " + knative.Services.Describe(c.Namespace, c.Spec.TargetRef.Name)
	obs.Candidate, obs.Stable = rollout.Side{Name: name, Missing: true}, rollout.Side{Name: "the primary of " + name, Missing: true}
	if err := cmp.Or(kube.Served(w.reader, knative.Services), kube.Served(w.reader, knative.Revisions)); err != nil {
		w.report(problem.Halt("TargetNotFound", "%v", err))
		return
	}
	if holder := w.holder(); holder != c.Name {
		w.report(problem.Halt("TargetTaken", "Canary %s/%s already releases %s: delete one of the two Canaries", c.Namespace, holder, name))
		return
	}
	app := knative.Read(w.reader, c.Namespace, c.Spec.TargetRef.Name)
	if app == nil {
		w.report(problem.NoRun("TargetNotFound", "%s not found: create it, or correct spec.targetRef", name))
		return
	}
	if w.noteFlagger(app.Meta()); !w.readable(knative.Services.Resource, app.Meta()) {
		return
	}
	w.knative, obs.Candidate.Missing = app, false
	if app.View.LatestCreated == "" {
		w.report(problem.NoRun("UnusableTarget", "%s has no revision yet: if that lasts, see its status", name))
		return
	}
	w.readKnativeRevisions()
}

func (w *World) readKnativeRevisions() {
	app, obs := w.knative, &w.Observation
	latest, primary := app.View.LatestCreated, app.Primary()
	w.router = knativerouter.Router{Latest: latest, Primary: primary}
	obs.Candidate = w.knativeSide(latest)
	obs.Candidate.Missing = false
	if app.View.LatestReady != latest { // what Knative routes as the latest is still an older revision
		obs.Candidate.Available, obs.Candidate.RolledOut = 0, false
	}
	if primary != "" {
		obs.Stable = w.knativeSide(primary)
		obs.Stable.Revision = primary
	}
	obs.Source = rollout.Source{Revision: latest, NewTemplate: true, Restored: app.Runs(cmp.Or(w.canary.Status.PromotedRevision, primary))}
	if r, ok := recordOn(app.Meta()); ok && w.canary.Status.Revision == "" {
		obs.Recovery.Record = r.Record
	}
	if revision := app.Revision(latest); revision != nil {
		obs.Source.Images, obs.Source.EditedAt = revision.View.Images, revision.CreationTimestamp.Time
	}
}

// readKnativeWanted is readWanted for a Knative Service.
func (w *World) readKnativeWanted() {
	app, orders := w.knative, &w.Observation.Orders
	if app == nil {
		return
	}
	if promoted := app.Revision(w.canary.Status.PromotedRevision); promoted != nil {
		orders.PromotedImages = promoted.View.Images
	}
	switch command := orders.Command; {
	case command == nil:
	case command.Verb == v1beta1.VerbPromoteConfig:
		orders.Wanted = &rollout.Wanted{Obstacle: "the config of a Knative Service is not tracked, so the primary reads the originals"}
	case command.Verb == v1beta1.VerbUndo:
		orders.Wanted = &rollout.Wanted{Obstacle: "Knative has no ready revision " + command.To + " of this Service: choose another from the history"}
		if earlier := app.Revision(command.To); earlier != nil && earlier.View.Ready && app.Made(earlier) {
			orders.Wanted = &rollout.Wanted{Revision: command.To, Images: earlier.View.Images}
		}
	}
}

// knativeSide counts a ready revision as one pod. It has none to drain, since Knative sees to that.
func (w *World) knativeSide(name string) rollout.Side {
	revision := w.knative.Revision(name)
	side := rollout.Side{
		Name: knative.Revisions.Describe(w.canary.Namespace, name), Missing: revision == nil,
		Podless: true, Desired: 1, Limits: &rollout.Limits{Min: 1, Max: 1},
	}
	if revision == nil || !w.readable(knative.Revisions.Resource, revision.Meta()) {
		return side
	}
	if side.Obstacle, side.StalledAt = revision.View.Obstacle, revision.View.StalledAt; revision.View.Ready {
		side.Available, side.RolledOut = 1, true
	}
	return side
}

func (w *World) readKnativeTraffic(writes Writes) {
	app, route, status := w.knative, &w.Observation.Route, w.canary.Status
	route.Features = rollout.Features(w.router.Features())
	if app == nil {
		route.Written = true // no request is routed anywhere
		return
	}
	wanted := app.Split(app.Primary(), status.RoutedWeight)
	if status.HandingBack {
		wanted = app.Release()
	}
	route.Written, route.Pending, route.HandedOver = writes.Settled(wanted), app.View.Pending, app.Pinned()
}

// renderKnative makes one patch in a pass, since a second would fail its guard.
func (w *World) renderKnative(intent rollout.Intent) []kube.Change {
	app := w.knative
	switch {
	case app == nil:
		return nil
	case intent.HandBack >= rollout.RestoreTraffic:
		return kube.Urgently(app.Release())
	case !intent.Routed:
		return kube.Urgently(app.Choose(intent.Revision))
	}
	change := app.Split(intent.Revision, intent.Weight)
	if change.Met() && intent.HandBack == rollout.RestoreTarget {
		change = app.Restore(intent.Revision, w.Revisions.API.Fetch)
	}
	return kube.Urgently(change)
}

// renderKnativeRecord keeps a record from the first rejection on, since the Service itself names the primary.
// It waits for a pass that makes no other patch.
func (w *World) renderKnativeRecord(status v1beta1.CanaryStatus, others []kube.Change) []kube.Change {
	if w.knative == nil || !allMet(others) {
		return nil
	}
	stored, ok := recordOn(w.knative.Meta())
	wanted := record{Record: rollout.RecordOf(status, 0), UID: w.knative.UID}
	if wanted.Replicas = 0; !ok && wanted.Rejected == "" {
		return nil
	}
	return []kube.Change{kube.Patch(knative.Services.Resource, w.knative.Meta(), stored.patchTo(wanted))}
}

// readKnativeAsStored finds the sides of a halted Canary, unless they are another's.
func (w *World) readKnativeAsStored(name string) {
	taken := slices.ContainsFunc(w.Observation.Problems, func(p v1beta1.Problem) bool { return p.Reason == "TargetTaken" })
	if app := knative.Read(w.reader, w.canary.Namespace, name); !taken && app != nil && app.Err == nil && app.Pinned() {
		w.knative = app
		w.readKnativeRevisions()
	}
}

func (w *World) renderKnativeRetreat() []kube.Change {
	if w.knative == nil || !w.knative.Pinned() {
		return nil
	}
	return kube.Urgently(w.knative.Split(w.knative.Primary(), 0))
}

// analysed is the Canary as its queries see it. For a Knative Service, route is the latest revision.
func (w *World) analysed() *v1beta1.Canary {
	if w.knative == nil {
		return w.canary
	}
	c := *w.canary
	c.Spec.RouteRef = &v1beta1.LocalObjectReference{Name: w.knative.View.LatestCreated}
	return &c
}

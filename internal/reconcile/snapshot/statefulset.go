package snapshot

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/haldane-cd/haldane/internal/analysis"
	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/router/kubernetes"
	"github.com/haldane-cd/haldane/internal/resource/service"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/internal/resource/workload/statefulset"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// A StatefulSet is both sides, and its own revision store and route, so this file stands in for those parts of the world.

// inPlace is what the world has of such a target. Each part is nil if there is none.
type inPlace struct {
	set      *statefulset.Set
	services *service.Set
	sides    *analysis.Sides
}

// statefulSetReads are the steps of Observe for a StatefulSet.
func (w *World) statefulSetReads() []func() {
	return []func(){
		w.checkInPlace, w.readStatefulSet, w.checkStatefulSet, w.readPodsInPlace, w.readSideServices, w.compileChecks,
	}
}

func (w *World) checkInPlace() {
	c := w.canary
	w.router, w.inPlace.sides = kubernetes.InPlace{Provider: w.provider()}, &analysis.Sides{}
	if !kubernetes.ReleasesInPlace(w.provider()) {
		w.report(problem.Halt("Unsupported", "provider %s cannot release a StatefulSet, which has no clone to route to: set spec.provider to replicas or kubernetes", w.provider()))
		return
	}
	w.checkTargetKept()
	w.checkSupport()
	if c.Spec.Service != nil {
		w.report(service.CheckName(c)...)
	}
}

func (w *World) readStatefulSet() {
	c := w.canary
	name := statefulset.Sets.Describe(c.Namespace, c.Spec.TargetRef.Name)
	if holder := w.holder(); holder != c.Name {
		w.report(problem.Halt("TargetTaken", "Canary %s/%s already releases %s: delete one of the two Canaries", c.Namespace, holder, name))
		return
	}
	if err := w.readInPlace(c.Spec.TargetRef.Name); err != nil {
		w.report(problem.Halt("TargetNotFound", "%v", err))
	} else if w.inPlace.set == nil && !w.Halted() {
		w.report(problem.NoRun("TargetNotFound", "%s not found: create it, or correct spec.targetRef", name))
	}
}

// readInPlace finds the two sides among the pods of a StatefulSet. It fails if they cannot be watched.
func (w *World) readInPlace(name string) error {
	c, obs := w.canary, &w.Observation
	described := statefulset.Sets.Describe(c.Namespace, name)
	obs.Stable, obs.Candidate = rollout.Side{Name: described, Podless: true, Available: 1}, rollout.Side{Name: described, Podless: true, Missing: true}
	obs.Route, obs.ConfigUntracked = rollout.Route{Features: rollout.Features(kubernetes.InPlace{}.Features())}, true
	obs.InPlace = &rollout.InPlace{Held: true} // until it is known not to be
	if err := cmp.Or(kube.Served(w.reader, statefulset.Sets), kube.Served(w.reader, statefulset.Pods)); err != nil {
		return err
	}
	switch set := statefulset.Read(w.reader, c.Namespace, name); {
	case set == nil:
		obs.InPlace.Held, obs.Route.Written = false, true
	case w.readable(statefulset.Sets.Resource, set.Meta()):
		w.inPlace.set = set
		w.readPods(set)
	}
	return nil
}

func (w *World) readPods(set *statefulset.Set) {
	obs, v, status := &w.Observation, set.View, w.canary.Status
	obs.Source = rollout.Source{Revision: v.Update, Images: v.Template.Images, NewTemplate: true}
	obs.Stable.Revision, obs.Candidate.Missing, obs.Candidate.RolledOut = v.Current, false, true
	if v.Update != v.Current {
		obs.Candidate.Pods, obs.Candidate.Available = set.Count(v.Update)
		obs.Candidate.Desired, obs.Candidate.Unlisted = obs.Candidate.Pods, min(set.Warming(), obs.Candidate.Available)
	}
	plan := set.Plan(goalOf(status))
	obs.Route.Written = plan.Waiting == ""
	obs.InPlace = &rollout.InPlace{
		Size: v.Replicas, Wanted: plan.Wanted, Strays: plan.Strays, Waiting: plan.Waiting, Held: set.Held(), Unsettled: set.Unsettled(),
	}
	sides := &analysis.Sides{
		Updated: analysis.Pods{Revision: v.Update, Pattern: set.Pattern(v.Update)},
		Stable:  analysis.Pods{Revision: v.Current, Pattern: set.Pattern(v.Current)},
	}
	w.inPlace.sides, w.router = sides, kubernetes.InPlace{Provider: w.provider(), Updated: sides.Updated.Pattern, Stable: sides.Stable.Pattern}
}

// goalOf returns what a status authorises the pods to run.
func goalOf(s v1beta1.CanaryStatus) statefulset.Goal {
	goal := statefulset.Goal{Revision: cmp.Or(s.PromotedRevision, s.Revision)}
	switch run := s.Run; {
	case rollout.Promoting(run):
		goal.Revision, goal.Repair = run.Revision, run.Unjudged
	case run != nil:
		goal.Trial, goal.Weight = run.Revision, s.RoutedWeight
	}
	return goal
}

// checkStatefulSet reports what cannot be safe in place.
func (w *World) checkStatefulSet() {
	set := w.inPlace.set
	if set == nil {
		return
	}
	if set.View.OnDelete {
		w.report(problem.NoRun("UnusableTarget", "%s: under OnDelete, any pod that is deleted comes back updated: set spec.updateStrategy.type to RollingUpdate", set))
	}
	if by := set.View.PartitionSetBy; by != "" {
		report := problem.Notice // the partition must be kept up all the same
		if !set.Held() {
			report = problem.NoRun
		}
		w.report(report("FixedPartition", "%s: %q applies a partition, which lets pods change ahead of their gates: remove spec.updateStrategy.rollingUpdate.partition from the manifest", set, by))
	}
	w.checkCurrentRevision(set)
	w.checkAnalysable(set)
	w.checkScalerInPlace(set)
	for _, config := range revision.ReadSource(w.reader, w.secrets, set.View.Template, w.TrackConfig).Configs {
		w.report(problem.Notice("ConfigUntracked",
			"%s %s/%s is not tracked, since old and new pods of a StatefulSet read the one original: give each version its own name, and annotate it flagger.app/config-tracking: disabled",
			config.Kind, set.Namespace, config.Name))
	}
}

// checkCurrentRevision finds a StatefulSet whose current revision has moved with no promotion.
func (w *World) checkCurrentRevision(set *statefulset.Set) {
	status, v := w.canary.Status, set.View
	promoted := status.PromotedRevision
	switch left, _ := set.Count(promoted); {
	case promoted == "" || v.Current == promoted || v.Update == promoted || v.Current == goalOf(status).Revision:
	case v.Current == "":
		w.report(problem.NoRun("UnusableTarget", "%s has no revision yet: if that lasts, see its status", set))
	case left > 0:
		w.report(problem.NoRun("RevisionLost", "%s can no longer make pods of promoted revision %s, as happens when it is made anew with another template: put that template back, or accept %s by deleting the %d pods that still run it",
			set, promoted, v.Current, left))
	default:
		w.Observation.InPlace.Overtaken = true
	}
}

func (w *World) checkAnalysable(set *statefulset.Set) {
	spec, target := w.canary.Spec, w.Observation.InPlace
	reason := "TooFewReplicas"
	switch replicas := set.View.Replicas; {
	case spec.Analysis.Iterations > 0:
		reason, target.Unfit = "Unsupported", "spec.analysis.iterations tests a whole copy, which a StatefulSet cannot have: set stepWeight or stepWeights in its place"
	case replicas < 2:
		target.Unfit = fmt.Sprintf("%s has replicas: %d, and an analysis needs an old pod beside a new one: scale it to 2 or more, or set spec.skipAnalysis", set, replicas)
	}
	if target.Unfit != "" && !spec.SkipAnalysis {
		w.report(problem.NoNewRun(reason, "%s", target.Unfit))
	}
}

// checkScalerInPlace only reads the scaler, which goes on sizing the one workload.
func (w *World) checkScalerInPlace(set *statefulset.Set) {
	if w.canary.Spec.AutoscalerRef == nil {
		return
	}
	if s := w.findScaler(); s != nil && s.View.Min == 0 {
		w.report(problem.Notice("ScalesToZero", "%s can take %s to no pods, and Kubernetes then promotes its template, even a rejected one: give it a minimum of 2",
			w.wantedScalerKind().Type().Describe(s.Namespace, s.Name), set))
	}
}

// readSideServices finds the Service of each revision's pods. The app's own spans both, and stays the user's.
func (w *World) readSideServices() {
	set := w.inPlace.set
	if w.canary.Spec.Service == nil || set == nil || set.View.Current == "" {
		return
	}
	v, identity := set.View, workload.Identity{Key: "app"}
	if i := slices.IndexFunc(w.SelectorLabels, func(key string) bool { return v.Selector[key] != "" }); i >= 0 {
		identity.Key = w.SelectorLabels[i]
	}
	identity.Target.MatchLabels = kube.Merge(v.Selector, map[string]string{appsv1.StatefulSetRevisionLabel: v.Update})
	identity.Primary.MatchLabels = kube.Merge(v.Selector, map[string]string{appsv1.StatefulSetRevisionLabel: v.Current})
	side := service.Side{Ports: v.Template.Ports}
	w.inPlace.services = &service.Set{Canary: w.canary, Identity: identity, Primary: side, Target: side}
	w.inPlace.services.ReadSides(w.reader)
	if services := w.inPlace.services; v.Update != v.Current { // the template is not the old pods'
		services.Primary.TargetPorts = services.LivePrimary()
	} else if len(side.Ports) > 0 {
		services.Primary.TargetPorts = services.Wanted()
		for key, kept := range services.LivePrimary().Follow(services.Wanted(), side.Ports) {
			if wanted := services.Primary.TargetPorts[key]; wanted.Port != kept.Port { // it is for a template to come
				services.Primary.TargetPorts[key] = kept
			}
		}
	}
	w.report(w.inPlace.services.Problems()...)
}

// readInPlaceAsStored finds the sides of a halted Canary, unless they are another's.
func (w *World) readInPlaceAsStored(name string) {
	if !slices.ContainsFunc(w.Observation.Problems, func(p v1beta1.Problem) bool { return p.Reason == "TargetTaken" }) {
		_ = w.readInPlace(name) // the Canary is halted already
	}
}

// renderInPlace is Render for a StatefulSet.
func (w *World) renderInPlace(d rollout.Decision) []kube.Change {
	intent, set, deleting := d.Intent, w.inPlace.set, w.canary.DeletionTimestamp != nil
	switch {
	case deleting && (!w.wantsHandBack() || intent.HandBack == rollout.LetGo):
		return w.thenLetGo(d, w.renderLetGoInPlace(d.Status))
	case intent.HandBack == rollout.RestoreTarget && set.View.Observed:
		return kube.Urgently(set.Release(intent.Revision, w.Revisions.API.Fetch))
	case deleting && (intent.HandBack == rollout.ClearTarget || intent.Retreat):
		return w.renderPods(d)
	case deleting || d.Status.Target == "":
		return nil
	case intent.Frozen:
		return append(w.renderPods(d), w.renderFinalizer(d, w.wantsHandBack())...)
	}
	return slices.Concat(w.renderPods(d), w.renderSideServices(), w.renderFinalizer(d, w.wantsHandBack()))
}

// renderLetGoInPlace leaves the primary's Service, which selects every pod from then on.
func (w *World) renderLetGoInPlace(status v1beta1.CanaryStatus) []kube.Change {
	switch set := w.inPlace.set; {
	case status.Target == "":
		return nil
	case set == nil || !w.wantsHandBack():
		return w.renderDeparture(nil)
	default:
		if changes := w.leadPrimaryServiceTo(set.View.Selector); !allMet(changes) {
			return changes
		}
		return w.renderDeparture(w.servicesToLeave(workload.Suffix))
	}
}

// renderPods wants the pods as the status has them. A frozen Canary still shuts the partition, or
// the next template would roll out with nobody watching.
func (w *World) renderPods(d rollout.Decision) []kube.Change {
	set := w.inPlace.set
	if set == nil || set.View.OnDelete || d.Status.PromotedRevision == "" && d.Intent.Revision == "" {
		return nil
	}
	plan := set.Plan(goalOf(d.Status))
	if d.Intent.Frozen {
		if plan.Partition = statefulset.Shut; !d.Intent.Retreat {
			plan.Delete = nil
		}
	}
	return kube.Urgently(set.Carry(w.canary.Name, plan)...)
}

// renderSideServices also deletes those of an earlier name, or that the spec no longer asks for.
func (w *World) renderSideServices() (changes []kube.Change) {
	switch {
	case w.inPlace.services != nil:
		changes = w.inPlace.services.Sides()
	case w.canary.Spec.Service != nil:
		return nil
	}
	return append(changes, w.pruneTraffic(changes)...)
}

package snapshot

import (
	"cmp"
	"maps"
	"slices"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/service"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// front is the Services through which routes and clients reach the two sides.
type front interface {
	// Sides wants the Service of each side, and Apex the app's own, as a status has them.
	Sides(v1beta1.CanaryStatus) []kube.Change
	Apex(v1beta1.CanaryStatus) []kube.Change
	// Needed is what must be in place for a route to count as written.
	Needed() []kube.Change
	HandedOver() bool
	// Covered reports whether it leads to the target instead, which covers for the primary.
	Covered() bool
	HandBack() []kube.Change
	Problems() []v1beta1.Problem
}

func (w *World) readFront() front {
	if w.canary.Spec.Service == nil {
		return noFront{hasPrimary: w.primary != nil}
	}
	if w.kind.HasPods() {
		set := &service.Set{Canary: w.canary, Identity: w.identity}
		set.Read(w.reader)
		w.Observation.Route.Covers = true
		return &podFront{Set: set, w: w, ports: w.readPorts(set)}
	}
	name := w.canary.ServiceName() + service.CanarySuffix
	live := w.kind.Get(w.reader, w.canary.Namespace, name)
	f := serviceFront{
		canary: w.canary, hasPrimary: w.primary != nil,
		copy: kube.Apply(service.Services.Resource, live.Meta(), workload.ServiceCopy(w.canary, w.target, name, w.Inherit)),
	}
	// The copy is to the candidate what pods are to a Deployment. Its metadata may lag while it has traffic.
	// A hand-back is to the target itself.
	if w.canary.DeletionTimestamp == nil {
		w.Observation.Candidate.RolledOut = f.copy.Met() || live != nil && live.View.Template.Fingerprint == w.target.View.Template.Fingerprint
	}
	return f
}

// podFront is the three Services of a target that has pods.
type podFront struct {
	*service.Set
	w     *World
	ports ports
	// A pass asks for each change twice, and mostly for the same Set.
	sides, apex []kube.Change
}

// follow arranges the Set as a status has it.
func (f *podFront) follow(status v1beta1.CanaryStatus) {
	primary, target := f.ports.sides(status, cmp.Or(f.w.primary, f.w.target).View.Template.Ports)
	leads := service.ToPrimary
	if status.Covering {
		leads = service.ToTarget
	} else if f.w.spreads(status.RoutedWeight) {
		leads = service.ToBoth
	}
	if f.sides == nil || leads != f.Leads || !maps.Equal(primary.TargetPorts, f.Primary.TargetPorts) {
		f.Primary, f.Target, f.Leads = primary, target, leads
		f.sides, f.apex = f.Set.Sides(), []kube.Change{f.Set.Apex()}
	}
}

func (f *podFront) Sides(status v1beta1.CanaryStatus) []kube.Change {
	f.follow(status)
	return slices.Clone(f.sides)
}

func (f *podFront) Apex(status v1beta1.CanaryStatus) []kube.Change {
	f.follow(status)
	return slices.Clone(f.apex)
}

// HandBack goes by the promoted ports, whatever the primary is left with.
func (f *podFront) HandBack() []kube.Change {
	status := f.Canary.Status
	status.HandingBack, status.Covering = true, false
	f.follow(status)
	if f.w.target == nil {
		return f.Set.HandBack()
	}
	return append(f.Set.HandBack(), f.LeadPrimaryToTarget()...)
}

func (f *podFront) Needed() []kube.Change {
	return append(f.Sides(f.Canary.Status), f.Apex(f.Canary.Status)...)
}

// serviceFront serves a target that is itself a Service. That is left alone, the primary is a
// Service too, and the candidate is a copy of the target.
type serviceFront struct {
	canary     *v1beta1.Canary
	copy       kube.Change
	hasPrimary bool
}

// Sides does not change the copy while it has traffic, so an edit to the target gets none before its gates.
func (f serviceFront) Sides(status v1beta1.CanaryStatus) []kube.Change {
	if status.Drain != nil {
		return f.Needed()
	}
	return []kube.Change{f.copy}
}

func (f serviceFront) Needed() []kube.Change {
	if f.copy.Live == nil {
		return []kube.Change{f.copy}
	}
	return []kube.Change{kube.Patch(f.copy.Resource, f.copy.Live, nil)} // wanted as it is
}

func (serviceFront) Apex(v1beta1.CanaryStatus) []kube.Change { return nil }

func (f serviceFront) HandedOver() bool { return f.hasPrimary }

func (serviceFront) Covered() bool { return false }

func (serviceFront) HandBack() []kube.Change { return nil }

func (f serviceFront) Problems() []v1beta1.Problem {
	if live := f.copy.Live; live != nil && !kube.Owns(f.canary, live) {
		return []v1beta1.Problem{problem.Halt("NameTaken", "%s exists and is not this Canary's: delete it, or set another spec.service.name", f.copy)}
	}
	return nil
}

package clone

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

// appServices are the Services through which routes and clients reach the two sides.
type appServices interface {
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

func (w *workloads) readServices() appServices {
	if w.Canary.Spec.Service == nil {
		return noServices{hasPrimary: w.primary != nil}
	}
	if w.kind.HasPods() {
		set := &service.Set{Canary: w.Canary, Identity: w.identity}
		set.Read(w.Reader)
		w.Observation.Route.Covers = true
		return &podServices{Set: set, w: w, ports: w.readPorts(set)}
	}
	name := w.serviceName(candidateSide)
	live := w.kind.Get(w.Reader, w.Canary.Namespace, name)
	f := copiedService{
		canary: w.Canary, hasPrimary: w.primary != nil,
		copy: kube.Apply(service.Services.Resource, live.Meta(),
			workload.ServiceCopy(w.Canary, w.target, name, w.Inherit)),
	}
	// The copy is to the candidate what pods are to a Deployment. Its metadata may lag while it has traffic.
	// A hand-back is to the target itself.
	if w.Canary.DeletionTimestamp == nil {
		w.Observation.Candidate.RolledOut = f.copy.Met() ||
			live != nil && live.View.Template.Fingerprint == w.target.View.Template.Fingerprint
	}
	return f
}

// podServices are the three Services of a target that has pods.
type podServices struct {
	*service.Set
	w     *workloads
	ports ports
	// A pass asks for each change twice, and mostly for the same Set.
	sides, apex []kube.Change
}

// follow points the Services where a status wants them.
func (f *podServices) follow(status v1beta1.CanaryStatus) {
	primary, target := f.ports.sides(status, cmp.Or(f.w.primary, f.w.target).View.Template.Ports)
	leads := f.w.placement.apexLeads(f.w, status.RoutedWeight)
	if status.Covering {
		leads = service.ToTarget
	}
	if f.sides == nil || leads != f.Leads || !maps.Equal(primary.TargetPorts, f.Primary.TargetPorts) {
		f.Primary, f.Target, f.Leads = primary, target, leads
		f.sides, f.apex = f.Set.Sides(), []kube.Change{f.Set.Apex()}
	}
}

func (f *podServices) Sides(status v1beta1.CanaryStatus) []kube.Change {
	f.follow(status)
	return slices.Clone(f.sides)
}

func (f *podServices) Apex(status v1beta1.CanaryStatus) []kube.Change {
	f.follow(status)
	return slices.Clone(f.apex)
}

// HandBack uses the promoted revision's ports, whichever revision the primary still runs.
func (f *podServices) HandBack() []kube.Change {
	status := f.Canary.Status
	status.HandingBack, status.Covering = true, false
	f.follow(status)
	if f.w.target == nil {
		return f.Set.HandBack()
	}
	return append(f.Set.HandBack(), f.PointPrimaryAtTarget()...)
}

func (f *podServices) Needed() []kube.Change {
	return append(f.Sides(f.Canary.Status), f.Apex(f.Canary.Status)...)
}

// copiedService serves a target that is itself a Service. That is left alone, the primary is a
// Service too, and the candidate is a copy of the target.
type copiedService struct {
	canary     *v1beta1.Canary
	copy       kube.Change
	hasPrimary bool
}

// Sides does not change the copy while it has traffic, so an edit to the target gets none before its gates.
func (f copiedService) Sides(status v1beta1.CanaryStatus) []kube.Change {
	if status.Drain != nil {
		return f.Needed()
	}
	return []kube.Change{f.copy}
}

func (f copiedService) Needed() []kube.Change {
	if f.copy.Live == nil {
		return []kube.Change{f.copy}
	}
	return []kube.Change{kube.Patch(f.copy.Resource, f.copy.Live, nil)} // wanted as it is
}

func (copiedService) Apex(v1beta1.CanaryStatus) []kube.Change { return nil }

func (f copiedService) HandedOver() bool { return f.hasPrimary }

func (copiedService) Covered() bool { return false }

func (copiedService) HandBack() []kube.Change { return nil }

func (f copiedService) Problems() []v1beta1.Problem {
	if live := f.copy.Live; live != nil && !kube.Owns(f.canary, live) {
		return []v1beta1.Problem{problem.Halt("NameTaken",
			"%s exists and is not this Canary's: delete it, or set another spec.service.name", f.copy)}
	}
	return nil
}

// noServices is for pods that take no requests.
type noServices struct{ hasPrimary bool }

func (noServices) Sides(v1beta1.CanaryStatus) []kube.Change { return nil }
func (noServices) Apex(v1beta1.CanaryStatus) []kube.Change  { return nil }
func (noServices) Needed() []kube.Change                    { return nil }
func (noServices) Covered() bool                            { return false }
func (f noServices) HandedOver() bool                       { return f.hasPrimary }
func (noServices) HandBack() []kube.Change                  { return nil }
func (noServices) Problems() []v1beta1.Problem              { return nil }

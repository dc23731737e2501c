package kedahttp

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/service"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Reason is that of every problem with the add-on.
const Reason = "HTTPAddOn"

// Ref names a route in the Canary's namespace.
type Ref struct {
	*Kind
	Name string
}

// RefOf returns the route that a ScaledObject's trigger names, if it names one.
func RefOf(trigger map[string]any) (Ref, bool) {
	if trigger["type"] != "external-push" && trigger["type"] != "external" {
		return Ref{}, false
	}
	for _, kind := range Kinds {
		if name, _ := fields.Map(trigger, "metadata")[kind.TriggerKey].(string); name != "" {
			return Ref{kind, name}, true
		}
	}
	return Ref{}, false
}

// CopyName is the name of the primary's route.
func (r Ref) CopyName() string {
	return kube.FitName(r.Name, workload.Suffix, validation.DNS1123SubdomainMaxLength)
}

// Plan is what the primary is to have of the routes that its scaler names.
type Plan struct {
	// Copies has a key for each route that is to have a copy. It is true once that exists.
	Copies map[Ref]bool
	// Intercepts is true if one of the routes leads to the app.
	Intercepts bool
	Changes    []kube.Change
	Problems   []v1beta1.Problem
}

// App is a Canary whose scaler has triggers.
type App struct {
	Canary   *v1beta1.Canary
	Triggers []map[string]any
	// ReplicaSplit is true if the app's Service leads to both sides, which share one demand and so one route.
	ReplicaSplit bool
}

// Plan reads the routes.
func (a App) Plan(r *kube.Reader) Plan {
	p := Plan{Copies: map[Ref]bool{}}
	var seen []Ref
	for _, trigger := range a.Triggers {
		if ref, ok := RefOf(trigger); ok && !slices.Contains(seen, ref) {
			seen = append(seen, ref)
			a.plan(r, ref, &p)
		}
	}
	return p
}

func (a App) plan(r *kube.Reader, ref Ref, p *Plan) {
	c, name := a.Canary, ref.Describe(a.Canary.Namespace, ref.Name)
	noRun := func(format string, args ...any) {
		p.Problems = append(p.Problems, problem.NoRun(Reason, format, args...))
	}
	if err := kube.Served(r, ref.Type); err != nil {
		noRun("a trigger names %s, but %v", name, err)
		return
	}
	source, live := kube.Get(r, ref.Type, c.Namespace, ref.Name), kube.Get(r, ref.Type, c.Namespace, ref.CopyName())
	if source == nil || source.Err != nil {
		noRun("a trigger names %s, which is missing or cannot be read: apply it, or remove the trigger", name)
		if live != nil && kube.Owns(c, live.Meta()) { // production's requests go through it
			p.Copies[ref] = true
		}
		return
	}
	switch to, apex := source.View.target.Service, c.ServiceName(); {
	case to == apex+service.CanarySuffix:
		noRun("%s leads to Service %s, so the primary would scale on the canary's requests: point it at %s",
			name, to, apex)
	case c.Spec.Service == nil:
	case to == apex+workload.Suffix: // it is what a copy would be
		if p.Intercepts = true; a.ReplicaSplit {
			noRun("%s leads to Service %s, so the canary's pods would get no requests: point it at %s", name, to, apex)
		}
	case to == apex:
		if p.Intercepts = true; !a.ReplicaSplit {
			a.planCopy(r, ref, source, live, p)
		}
	}
}

func (a App) planCopy(r *kube.Reader, ref Ref, source, live *Route, p *Plan) {
	wanted, err := a.copyOf(r, ref, source, live)
	if err != nil {
		p.Problems = append(p.Problems, problem.Notice(Reason,
			"the primary gets no copy of %s, and scales on the original, because %v",
			ref.Describe(a.Canary.Namespace, ref.Name), err))
		return
	}
	p.Copies[ref] = live != nil
	if wanted != nil {
		p.Changes = append(p.Changes, kube.Apply(ref.Resource, live.Meta(), wanted))
	}
}

// copyOf returns nil while the primary has no Service.
func (a App) copyOf(r *kube.Reader, ref Ref, source, live *Route) (*unstructured.Unstructured, error) {
	c := a.Canary
	if live != nil && !kube.Owns(c, live.Meta()) {
		return nil, fmt.Errorf("%s exists and is not this Canary's: delete or rename it",
			ref.Describe(c.Namespace, live.Name))
	}
	if rival := displacedRoute(r, source); rival != "" {
		return nil, fmt.Errorf("a copy would take requests from %s: give the two different hosts or paths", rival)
	}
	primary := kube.Get(r, service.Services, c.Namespace, c.ServiceName()+workload.Suffix)
	if primary == nil {
		return nil, nil
	}
	u := ref.New(c.Namespace, ref.CopyName())
	u.Object["spec"] = source.Body()["spec"]
	u.SetLabels(kube.Everything.Inherit(source.Labels))
	u.SetAnnotations(kube.Everything.Inherit(source.Annotations))
	apex := kube.Get(r, service.Services, c.Namespace, c.ServiceName())
	to := fields.Map(u.Object, "spec", ref.targetField)
	if err := pointAtPrimary(to, source.View.target, apex, primary); err != nil {
		return nil, err
	}
	ref.complete(u, c.Spec.TargetRef.Name+workload.Suffix)
	kube.Own(c, u)
	return u, nil
}

// pointAtPrimary points a copy's target at the primary's Service, whose ports need not have the names that the
// app's have.
func pointAtPrimary(fields map[string]any, was target, apex, primary *service.Service) error {
	fields["service"] = primary.Name
	if _, named := portOf(primary, was.PortName); named {
		return nil
	}
	number := was.Port
	if was.PortName != "" {
		number, _ = portOf(apex, was.PortName)
	}
	for _, port := range primary.View.Ports {
		if port.Port == number {
			delete(fields, "portName")
			fields["port"] = int64(number)
			return nil
		}
	}
	return errors.New("the primary's Service lacks its port: add that to spec.service.additionalPorts")
}

func portOf(s *service.Service, name string) (number int32, found bool) {
	if s == nil || name == "" {
		return 0, false
	}
	for _, port := range s.View.Ports {
		if port.Name == name {
			return port.Port, true
		}
	}
	return 0, false
}

// displacedRoute names a route of someone else's from which a copy of source could take requests.
func displacedRoute(r *kube.Reader, source *Route) string {
	for _, kind := range Kinds {
		for _, ours := range source.View.matches {
			for _, rival := range kube.List(r, kind.Type, ours.key) {
				sameApp := rival.Namespace == source.Namespace &&
					rival.View.target.Service == source.View.target.Service
				if !sameApp && rival.Labels[kube.CanaryLabel] == "" && wouldDisplace(source, rival) {
					return kind.Describe(rival.Namespace, rival.Name)
				}
			}
		}
	}
	return ""
}

// Prune deletes those of a Canary's copies of a kind that the plan does not have.
func (p Plan) Prune(r *kube.Reader, c *v1beta1.Canary, kind *Kind) (changes []kube.Change) {
	for _, live := range kube.List(r, kind.Type, kube.KeyOf(c)) {
		wanted := false
		for ref := range p.Copies {
			wanted = wanted || ref.Kind == kind && ref.CopyName() == live.Name
		}
		if !wanted && kube.Owns(c, live.Meta()) {
			changes = append(changes, kube.Delete(kind.Resource, live.Meta()))
		}
	}
	return changes
}

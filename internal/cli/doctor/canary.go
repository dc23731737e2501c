package doctor

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/haldane-cd/haldane/internal/cli/dryrun"
	"github.com/haldane-cd/haldane/internal/cli/serviceproxy"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// canaryChecker checks one Canary.
type canaryChecker struct {
	Options
	chart
	runner        *dryrun.Runner
	kedaNamespace string

	view     dryrun.View
	err      error
	usesKEDA bool
}

func (e *canaryChecker) run(ctx context.Context, name string) {
	if e.view, e.err = e.runner.Observe(name); e.err != nil {
		e.note("Canary", Skip, "%v", e.err)
		return
	}
	ref := e.view.Canary.Spec.AutoscalerRef
	e.usesKEDA = ref != nil && ref.Kind == scaledObjectKind
	e.checkProblems()
	e.checkShard()
	if e.view.Halted() {
		return
	}
	e.checkRouter(ctx)
	e.checkMetrics(ctx)
	e.checkWebhooks(ctx)
	if e.usesKEDA && e.view.Observation.Stable.Limits != nil {
		e.checkScaler(ctx)
	}
}

// checkProblems adds to what is seen now what only the running controller can know, such as a write that is refused.
func (e *canaryChecker) checkProblems() {
	c, problems := e.view.Canary, slices.Clone(e.view.Observation.Problems)
	for _, p := range c.Status.Problems {
		if !slices.ContainsFunc(e.view.Observation.Problems, func(seen v1beta1.Problem) bool { return seen.Message == p.Message }) {
			problems = append(problems, p)
		}
	}
	for _, p := range problems {
		verdict := Fail
		if p.Effect == v1beta1.EffectNone {
			verdict = Warn
		}
		e.note(p.Reason, verdict, "%s", p.Message)
	}
	switch {
	case c.Status.ObservedGeneration != c.Generation:
		e.note("Canary", Warn, "Haldane has not taken up its latest spec: check that a controller serves namespace %s", c.Namespace)
	case len(problems) == 0:
		e.note("Canary", Pass, "%s, with no problem", c.Status.Phase)
	}
}

func (e *canaryChecker) checkRouter(ctx context.Context) {
	provider, form := e.view.Router()
	route, before := e.view.Observation.Route, len(e.results)
	if route.Pending != "" {
		e.note("router", Fail, "the route is not accepted: %s", route.Pending)
	}
	if strings.HasPrefix(provider, "gatewayapi") {
		e.checkGateways(ctx)
	}
	if provider == "traefik" && len(e.view.Canary.Spec.RouteRefs) == 0 { // a route that is named is checked by the controller
		e.checkTraefik(ctx)
	}
	var kinds []string
	for _, kind := range form.Kinds() {
		kinds = append(kinds, kind.Kind+" "+kind.Version)
	}
	switch {
	case len(e.results) > before:
	case e.view.Observation.Pool != nil:
		e.note("router", Pass, "%s needs no route: the weight is a share of the pods", provider)
	case len(kinds) == 0:
		e.note("router", Pass, "%s needs only Services", provider)
	case route.Written:
		e.note("router", Pass, "%s: the route is in place (%s)", provider, strings.Join(kinds, ", "))
	default:
		e.note("router", Warn, "%s: the cluster serves %s, but the route is not as Haldane wants it yet: see `kubectl haldane plan`", provider, strings.Join(kinds, ", "))
	}
}

func (e *canaryChecker) checkGateways(ctx context.Context) {
	c := e.view.Canary
	for _, ref := range c.Spec.Service.GatewayRefs {
		if cmp.Or(ref.Kind, "Gateway") != "Gateway" {
			continue
		}
		namespace := cmp.Or(ref.Namespace, c.Namespace)
		gateway, err := e.Dynamic.Resource(schema.GroupVersion(gatewayv1.GroupVersion).WithResource("gateways")).Namespace(namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			e.note("router", Fail, "Gateway %s/%s not found: correct spec.service.gatewayRefs", namespace, ref.Name)
		} else if status, why := condition(gateway, "Programmed"); status == "False" {
			e.note("router", Fail, "Gateway %s/%s is not programmed: %s", namespace, ref.Name, why)
		}
	}
}

// checkTraefik looks for an IngressRoute that names the TraefikService, without which the weights have no effect.
func (e *canaryChecker) checkTraefik(ctx context.Context) {
	c := e.view.Canary
	resource := schema.GroupVersionResource{Group: "traefik.io", Version: "v1alpha1", Resource: "ingressroutes"}
	list, err := e.Dynamic.Resource(resource).Namespace(c.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		e.note("router", Skip, "cannot look for an IngressRoute: %v", err)
		return
	}
	for _, item := range list.Items {
		for _, route := range kube.Items(kube.Field(item.Object, "spec"), "routes") {
			if slices.ContainsFunc(kube.Items(route, "services"), func(s map[string]any) bool { return s["kind"] == "TraefikService" && s["name"] == c.ServiceName() }) {
				return
			}
		}
	}
	e.note("router", Warn, "no IngressRoute in this namespace names TraefikService %s, so a new version may get no requests: name yours in spec.routeRefs, or give it kind: TraefikService", c.ServiceName())
}

// checkWebhooks only looks up their Services, since to call a hook could start a test or open a gate.
func (e *canaryChecker) checkWebhooks(ctx context.Context) {
	c := e.view.Canary
	for _, hook := range c.Spec.Analysis.Webhooks {
		address, err := url.Parse(hook.URL)
		if err != nil {
			continue
		}
		s, ok := serviceproxy.ServiceOf(address, e.Controllers.For(c.Namespace).Namespace)
		if !ok || s.Namespace == "" {
			continue
		}
		switch _, err := e.Kube.CoreV1().Services(s.Namespace).Get(ctx, s.Name, metav1.GetOptions{}); {
		case apierrors.IsNotFound(err):
			e.note("webhook "+hook.Name, Warn, "Service %s/%s not found: correct the url, unless it is outside the cluster or yet to be made", s.Namespace, s.Name)
		case err == nil:
			e.note("webhook "+hook.Name, Pass, "Service %s/%s exists; the hook was not called", s.Namespace, s.Name)
		}
	}
}

// condition returns the status and message of a condition, which are empty if it or the object is not there.
func condition(u *unstructured.Unstructured, kind string) (status, message string) {
	if u == nil {
		return "", ""
	}
	for _, c := range kube.Items(kube.Field(u.Object, "status"), "conditions") {
		if c["type"] == kind {
			status, _ = c["status"].(string)
			message, _ = c["message"].(string)
		}
	}
	return status, message
}

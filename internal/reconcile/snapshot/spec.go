package snapshot

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/internal/analysis"
	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/sharing"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/router/registry"
	"github.com/haldane-cd/haldane/internal/resource/service"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// checkSpec finds what is wrong with the Canary itself, or not supported.
func (w *World) checkSpec() {
	c := w.canary
	if w.kind = workload.Kinds[c.Spec.TargetRef.Kind]; w.kind == nil {
		w.report(problem.Halt("Unsupported", "a target of kind %s is not supported: use one of %s",
			c.Spec.TargetRef.Kind, strings.Join(slices.Sorted(maps.Keys(workload.Kinds)), ", ")))
	}
	w.checkTargetKept()
	if w.checkPool(); c.Spec.Service != nil || !w.pooled() {
		w.report(service.CheckName(c)...)
	}
	var err error
	if w.router, err = registry.Lookup(w.provider()); err != nil {
		w.report(problem.Halt("Unsupported", "%v", err))
		return
	}
	w.router = router.FormFor(w.router, c, sources{w})
	if c.Spec.Service == nil && !w.pooled() {
		w.report(problem.Halt("NoService", "spec.service is missing: add it, with the port that the app serves on"))
		return
	}
	w.checkSupport()
}

func (w *World) checkTargetKept() {
	if was, now := w.canary.Status.Target, targetOf(w.canary); was != "" && was != now {
		w.report(problem.Halt("TargetChanged",
			"spec.targetRef was %s, whose primary may be serving: change it back, and give %s a Canary of its own", was, now))
	}
}

func (w *World) checkSupport() {
	spec := w.canary.Spec
	w.reportUnsupported(w.router.Check(w.canary))
	switch weighted := spec.Analysis.StepWeight > 0 || len(spec.Analysis.StepWeights) > 0; {
	case spec.SkipAnalysis || spec.Analysis.Iterations > 0:
	case !w.router.Features().Splits:
		w.report(problem.Notice("Unsupported",
			"provider %s moves no traffic, so runs are blue/green with 10 iterations: set spec.analysis.iterations in place of weights", w.provider()))
	case !weighted:
		w.report(problem.NoRun("NoSteps", "spec.analysis has no steps: set iterations, stepWeight or stepWeights above 0"))
	}
	if ref := spec.UpstreamRef; ref != nil && w.crossesNamespaces(ref.Namespace) {
		w.report(problem.NoRun("CrossNamespaceRef", "spec.upstreamRef names namespace %s, which -no-cross-namespace-refs forbids: copy the Upstream to %s", ref.Namespace, w.canary.Namespace))
	}
	if router.ThroughInterceptor(w.router, w.canary) && w.crossesNamespaces(spec.Service.InterceptorRef.Namespace) {
		w.report(problem.Halt("CrossNamespaceRef", "spec.service.interceptorRef names namespace %s, which -no-cross-namespace-refs forbids: name an ExternalName Service in %s",
			spec.Service.InterceptorRef.Namespace, w.canary.Namespace))
	}
}

func (w *World) crossesNamespaces(namespace string) bool {
	return w.NoCrossNamespaceRefs && namespace != "" && namespace != w.canary.Namespace
}

// compileChecks finds, at rest, the checks that could never give a verdict.
func (w *World) compileChecks() {
	c := w.analysed()
	measuring := registry.Measuring(w.router, w.Provider, c)
	w.Checks = analysis.Compile(c, analysis.Env{
		MetricsServer: w.MetricsServer, Provider: w.Provider, NoCrossNamespaceRefs: w.NoCrossNamespaceRefs,
		Template: w.metricTemplate,
		Sees:     w.reader.Sees,
		Sharing:  w.Sharing,
		Object:   w.queriedObject,
		Router:   measuring,
		Sides:    w.inPlace.sides,
	})
	w.Observation.NeedsSeries = analysis.NeedsSeries(w.Checks)
	invalid := problem.NoNewRun
	if c.Spec.SkipAnalysis {
		invalid = problem.Notice
	}
	for _, check := range w.Checks {
		invalid := invalid
		if check.DryRun() {
			invalid = problem.Notice
		}
		switch secret := check.Secret; {
		case check.Invalid != nil:
			w.report(invalid(sharing.ReasonOr("InvalidCheck", check.Invalid), "%v", check.Invalid))
		case secret != nil && w.lacksSecret(secret.Namespace, secret.Name):
			w.report(invalid("InvalidCheck", "metric %s: Secret %s not found: create it, or remove the MetricTemplate's secretRef", check.Name, secret))
		}
	}
	for _, hook := range c.Spec.Analysis.Webhooks {
		if ref := hook.HeadersSecretRef; ref != nil && w.lacksSecret(c.Namespace, ref.Name) {
			w.report(invalid("InvalidCheck", "webhook %s: Secret %s/%s not found: create it, or remove headersSecretRef", hook.Name, c.Namespace, ref.Name))
		}
	}
}

// lacksSecret cannot tell without config tracking, since Secrets are then not watched.
func (w *World) lacksSecret(namespace, name string) bool {
	return w.TrackConfig && kube.Get(w.reader, revision.ConfigTypes[workload.Secret], namespace, name) == nil
}

func (w *World) metricTemplate(namespace, name string) (*v1beta1.MetricTemplate, error) {
	if !w.reader.Sees(namespace) {
		return nil, fmt.Errorf("the controller's -namespace flag hides namespace %s: copy the template to %s", namespace, w.canary.Namespace)
	}
	template := kube.Get(w.reader, MetricTemplates, namespace, name)
	if template == nil {
		return nil, nil
	}
	return template.View, template.Err
}

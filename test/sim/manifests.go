package sim

import (
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/job"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

type jsonObject = model.Fields

// The objects that apps share.
var (
	settings = model.Key{Resource: model.ConfigMaps, Name: "settings"}
	password = model.Key{Resource: model.Secrets, Name: "password"}
	chat     = model.Key{Resource: model.AlertProviders, Name: "chat"}
)

var kinds = map[model.Resource]string{
	model.HPAs: "HorizontalPodAutoscaler", model.ScaledObjects: "ScaledObject", model.Deployments: "Deployment",
	model.DaemonSets: "DaemonSet", model.HTTPRoutes: "HTTPRoute", model.IngressRoutes: "IngressRoute",
}

// manifest has metadata that is nothing to Haldane, and that must survive it.
func manifest(name string, body jsonObject) jsonObject {
	return model.Merge(body, jsonObject{"metadata": jsonObject{
		"namespace": model.Namespace, "name": name,
		"labels": jsonObject{"team": "checkout"}, "annotations": jsonObject{"example.com/owner": "checkout"},
	}})
}

func (s spec) canary(name string) jsonObject {
	c := s.canarySpec(name)
	if s.plan.policy {
		c.Analysis, c.PolicyRef = v1beta1.CanaryAnalysis{}, &v1beta1.PolicyReference{Name: standard.Name}
	}
	return manifest(name, jsonObject{"spec": fields.Encode(&c)})
}

func (s spec) canarySpec(name string) v1beta1.CanarySpec {
	c := v1beta1.CanarySpec{
		Provider: s.provider, SkipAnalysis: s.skip, Suspend: s.suspend, RevertOnDeletion: &s.handBack,
		TargetRef:               v1beta1.LocalObjectReference{APIVersion: "apps/v1", Kind: kinds[s.kind()], Name: name},
		ProgressDeadlineSeconds: new(int32(progressDeadline.Seconds())), DrainSeconds: new(int32(drain.Seconds())),
		Service:  &v1beta1.CanaryService{Port: model.ServicePort, TargetPort: s.port.target()},
		Analysis: s.analysis(), ReleaseWindows: s.releaseWindows(),
	}
	if s.handBack && s.byDefault {
		c.RevertOnDeletion = nil
	}
	if s.route == namedRoute {
		key := s.routeKey(name)
		c.RouteRefs = []v1beta1.RouteReference{{Kind: kinds[key.Resource], Name: key.Name}}
	} else if s.provider == gatewayAPI {
		c.Service.GatewayRefs = []v1beta1.GatewayReference{{Name: "public"}}
	}
	if s.worker {
		dropService(&c)
	}
	if s.scaler != "" {
		c.AutoscalerRef = &v1beta1.AutoscalerReference{Kind: kinds[s.scaler], Name: name}
	}
	return c
}

func (s spec) analysis() v1beta1.CanaryAnalysis {
	a := v1beta1.CanaryAnalysis{
		Interval: v1beta1.Duration(s.interval.String()), Threshold: int32(s.threshold),
		StepWeightPromotion:  int32(s.returnStep),
		CanaryReadyThreshold: new(int32(s.readyPercent)), PrimaryReadyThreshold: new(int32(s.readyPercent)),
		Metrics: []v1beta1.CanaryMetric{
			{Name: v1beta1.RequestSuccessRateMetric, ThresholdRange: &v1beta1.ThresholdRange{Min: new(99.0)}},
		},
	}
	if !s.outwaitsErrors {
		a.ErrorTimeout = v1beta1.Duration(errorTimeout.String())
	}
	switch {
	case s.stepped():
	case !s.weighted:
		a.Iterations = int32(s.iterations)
	case s.ladder[1] == 2*s.ladder[0]:
		a.StepWeight, a.MaxWeight = int32(s.ladder[0]), int32(s.ladder[s.steps-1])
	default:
		for _, weight := range s.ladder[:s.steps] {
			a.StepWeights = append(a.StepWeights, int32(weight))
		}
	}
	s.addOptions(&a)
	s.plan.addTo(&a)
	return a
}

func (s spec) addOptions(a *v1beta1.CanaryAnalysis) {
	if s.compare {
		a.Metrics[0].Compare = &v1beta1.MetricCompare{Warmup: "0s"}
	}
	a.Mirror = s.mirror && (s.weighted || !s.match) // an A/B test has no use for it
	if s.match {
		a.Match = insiders
	}
	if s.sticky && s.weighted {
		a.SessionAffinity = &v1beta1.SessionAffinity{CookieName: "canary", PrimaryCookieName: "primary"}
	}
	a.ManualGates, a.Webhooks = s.manual, s.jobs.hooks()
	if s.timedGates {
		a.GateTimeout = v1beta1.Duration(gateTimeout.String())
	}
	if s.alerts {
		a.Alerts = []v1beta1.CanaryAlert{
			{Name: chat.Name, ProviderRef: v1beta1.CrossNamespaceObjectReference{Name: chat.Name}},
		}
	}
	for _, hook := range s.hooks {
		a.Webhooks = append(a.Webhooks,
			v1beta1.CanaryWebhook{Name: string(hook), Type: hook, URL: "http://hooks.invalid/"})
	}
}

func (s spec) workload(name, image string) jsonObject {
	pace := jsonObject{"maxSurge": int64(s.surge), "maxUnavailable": int64(s.unavailable)}
	strategy := jsonObject{"type": "RollingUpdate", "rollingUpdate": pace}
	if s.recreate {
		strategy = jsonObject{"type": "Recreate"}
	}
	body := jsonObject{"selector": model.Nest(name, "matchLabels", "app"), "template": s.template(name, image)}
	if s.daemonSet {
		body["updateStrategy"] = strategy
	} else {
		body["replicas"], body["strategy"] = int64(s.replicas), strategy
	}
	workload := jsonObject{"spec": body}
	if s.preStarts() {
		workload["metadata"] = model.Nest("true", "labels", job.ConsentLabel)
	}
	return manifest(name, workload)
}

func (s spec) template(name, image string) jsonObject {
	container := jsonObject{"name": "app", "image": image, "futureField": "kept"}
	var sources []any
	if s.config {
		sources = append(sources, model.Nest(settings.Name, "configMapRef", "name"))
	}
	if s.secret {
		sources = append(sources, model.Nest(password.Name, "secretRef", "name"))
	}
	if sources != nil {
		container["envFrom"] = sources
	}
	if s.port != (port{}) {
		container["ports"] = []any{s.port.declaration()}
	}
	return jsonObject{"metadata": model.Nest(name, "labels", "app"), "spec": jsonObject{"containers": []any{container}}}
}

func (s spec) service(name string) jsonObject {
	port := func(name string, number int64, target any) jsonObject {
		return jsonObject{"name": name, "protocol": "TCP", "port": number, "targetPort": target}
	}
	ports := []any{port("http", model.ServicePort, s.port.value()), port("admin", 9000, int64(9000))}
	return manifest(name, jsonObject{"spec": jsonObject{"selector": jsonObject{"app": name}, "ports": ports}})
}

func (s spec) autoscaler(name string) jsonObject {
	low, high := model.BoundFields(s.scaler)
	body := jsonObject{"spec": jsonObject{
		"scaleTargetRef": jsonObject{"kind": "Deployment", "name": name}, low: int64(s.minPods), high: int64(s.maxPods),
		"futureField": "kept",
	}}
	if s.scaler == model.ScaledObjects {
		trigger := jsonObject{"type": "prometheus", "metadata": jsonObject{"query": `sum(hits{app="` + name + `"})`}}
		if s.intercepted() {
			trigger = httpTrigger(name)
		}
		body = model.Merge(body, model.Nest([]any{trigger}, "spec", "triggers"))
	}
	if s.pooled() {
		body = model.Merge(body, s.queueRules())
	}
	if s.userPause {
		body = model.Merge(body, model.Nest("true", "metadata", "annotations", model.PausedScaleIn))
	}
	return manifest(name, body)
}

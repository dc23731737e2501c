package snapshot

import (
	"cmp"
	"context"
	"errors"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/internal/resource/workload/knative"
	"github.com/haldane-cd/haldane/internal/resource/workload/statefulset"
)

// API is the API server itself, with no cache. A *kube.Cache is one.
type API interface {
	Fetch(ctx context.Context, r kube.Resource, namespace, name string) (*unstructured.Unstructured, error)
	Find(
		ctx context.Context, r kube.Resource, namespace string, options metav1.ListOptions,
	) ([]unstructured.Unstructured, error)
}

// LiveRead is what the caches say that the candidate runs, to be compared with the API server's objects.
// It may be used after its pass has ended.
type LiveRead struct {
	resource        kube.Resource
	namespace, name string
	// template is the fingerprint that templateOf gives of the cached target.
	template   string
	templateOf func(*unstructured.Unstructured) string
	// configs has no hash for optional config that does not exist.
	configs []revision.Config
	pods    podSelection
	// updatedPods is the pattern of a StatefulSet's pods that queries are given.
	updatedPods string
}

// LiveRead returns the question of a rollout.LiveRead task.
func (w *World) LiveRead() LiveRead {
	r := LiveRead{namespace: w.canary.Namespace, name: w.canary.Spec.TargetRef.Name, pods: w.pods}
	switch set := w.inPlace.set; {
	case set != nil:
		r.resource, r.template = statefulset.Sets.Resource, set.View.Template.Fingerprint
		r.updatedPods = set.Pattern(set.View.Update)
		r.templateOf = func(u *unstructured.Unstructured) string {
			return statefulset.Sets.Trim(u).View.Template.Fingerprint
		}
	case w.knative != nil:
		// A template that is changed and changed back leaves another latest revision.
		latest := func(s knative.Service) string { return s.Template + "/" + s.LatestCreated }
		r.resource, r.template = knative.Services.Resource, latest(w.knative.View)
		r.templateOf = func(u *unstructured.Unstructured) string { return latest(knative.Services.Trim(u).View) }
	case w.target != nil:
		kind := w.kind
		r.resource, r.template = kind.Resource(), w.target.View.Template.Fingerprint
		r.templateOf = func(u *unstructured.Unstructured) string { return kind.Template(u).Outline().Fingerprint }
	}
	r.configs = append(r.configs, w.source.Configs...)
	for _, ref := range w.source.Absent {
		r.configs = append(r.configs, revision.Config{ConfigName: ref.ConfigName})
	}
	return r
}

// liveObjects holds nil for an object that does not exist.
type liveObjects struct {
	target  *unstructured.Unstructured
	configs []*unstructured.Unstructured
	pods    []unstructured.Unstructured
}

// Answer makes the read. It changes nothing.
func (r LiveRead) Answer(ctx context.Context, api API) rollout.LiveResult {
	live, err := r.fetch(ctx, api)
	if err != nil {
		return rollout.LiveResult{Failure: err.Error()}
	}
	target := r.resource.Describe(r.namespace, r.name)
	if live.target == nil || r.templateOf(live.target.DeepCopy()) != r.template {
		return rollout.LiveResult{Changed: "the template of " + target}
	}
	result := r.compareConfigs(live.configs)
	var current bool
	if result.Pods.TemplateGeneration, current = workload.TemplateGeneration(r.resource.Kind, live.target); !current {
		result.Failure = "Kubernetes has yet to act on the last change to " + target
	}
	if r.updatedPods != "" && r.updatedPodsOf(live) != r.updatedPods {
		result.Failure, result.PodsReplaced = "the updated pods of "+target+" are not those that were judged", true
	}
	pods := make([]*kube.Cached[workload.Pod], len(live.pods))
	for i := range live.pods {
		pods[i] = workload.Pods.Trim(&live.pods[i])
	}
	result.Pods.Known = r.pods.selector != ""
	result.Pods.Candidate, result.Pods.Stable = r.pods.sides(pods)
	result.Confirmed = result.Changed == "" && result.Failure == ""
	return result
}

// fetch makes its requests at once, so that they take one round trip.
func (r LiveRead) fetch(ctx context.Context, api API) (liveObjects, error) {
	if r.templateOf == nil {
		return liveObjects{}, errors.New("the target is not known")
	}
	get := func(resource kube.Resource, name string) (*unstructured.Unstructured, error) {
		u, err := api.Fetch(ctx, resource, r.namespace, name)
		if apierrors.IsNotFound(err) {
			err = nil
		}
		return u, err
	}
	live := liveObjects{configs: make([]*unstructured.Unstructured, len(r.configs))}
	configErrs := make([]error, len(r.configs))
	var targetErr, podsErr error
	var requests sync.WaitGroup
	requests.Go(func() { live.target, targetErr = get(r.resource, r.name) })
	for i, config := range r.configs {
		resource := revision.ConfigTypes[config.Kind].Resource
		requests.Go(func() { live.configs[i], configErrs[i] = get(resource, config.Name) })
	}
	if r.pods.selector != "" {
		options := metav1.ListOptions{LabelSelector: r.pods.selector}
		requests.Go(func() { live.pods, podsErr = api.Find(ctx, workload.Pods.Resource, r.namespace, options) })
	}
	requests.Wait()
	return live, cmp.Or(targetErr, podsErr, cmp.Or(configErrs...))
}

// compareConfigs leaves it to the caches to say what a Secret or new config means, since a run may outlast those.
func (r LiveRead) compareConfigs(live []*unstructured.Unstructured) (result rollout.LiveResult) {
	for i, config := range r.configs {
		t := revision.ConfigTypes[config.Kind]
		var content revision.Content
		if live[i] != nil {
			content = t.Trim(live[i]).View
		}
		tracked := config.Kind == workload.ConfigMap && config.Hash != ""
		switch name := t.Describe(r.namespace, config.Name); {
		case content.Hash != config.Hash && tracked:
			result.Changed = name
		case content.Hash != config.Hash:
			result.Failure = name + " has a change that has yet to reach the controller"
		case tracked:
			result.Pods.ConfigWrittenAt = later(result.Pods.ConfigWrittenAt, content.WrittenAt)
		}
	}
	return result
}

func (r LiveRead) updatedPodsOf(live liveObjects) string {
	var pods []*statefulset.Pod
	for i := range live.pods {
		if pod := statefulset.Pods.Trim(live.pods[i].DeepCopy()); metav1.IsControlledBy(pod, live.target) {
			pods = append(pods, pod)
		}
	}
	return statefulset.New(statefulset.Sets.Trim(live.target.DeepCopy()), pods).Pattern(r.pods.candidate.value)
}

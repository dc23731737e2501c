package snapshot

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/workload"
)

// podSelection finds the pods of both sides.
type podSelection struct {
	// selector is empty if the pods cannot be read.
	selector string
	// label tells the sides apart, by the two values.
	label             string
	candidate, stable podSide
}

// podSide has a workload too, since the pods of a Job or of another app may share a label.
type podSide struct{ value, workload string }

func selectPods(label string, candidate, stable podSide) podSelection {
	selector := fmt.Sprintf("%s in (%s,%s)", label, candidate.value, stable.value)
	return podSelection{selector: selector, label: label, candidate: candidate, stable: stable}
}

// sides sorts out the pods whose health says something of their revision.
func (s podSelection) sides(found []*kube.Cached[workload.Pod]) (candidate, stable []rollout.Pod) {
	byName := func(a, b *kube.Cached[workload.Pod]) int { return cmp.Compare(a.Name, b.Name) }
	for _, p := range slices.SortedFunc(slices.Values(found), byName) {
		if p.Err != nil || p.View.Terminating || p.View.Disrupted {
			continue
		}
		pod := rollout.Pod{Name: p.Name, UID: p.UID, CreatedAt: p.CreationTimestamp.Time, PodStatus: p.View.Status}
		switch (podSide{p.Labels[s.label], p.View.Workload}) {
		case s.candidate:
			candidate = append(candidate, pod)
		case s.stable:
			stable = append(stable, pod)
		}
	}
	return candidate, stable
}

// watchPods is kube.Select, and adds what it finds to the observation.
func (w *World) watchPods(s podSelection) ([]*kube.Cached[workload.Pod], bool, error) {
	found, ok, err := kube.Select(w.reader, workload.Pods, w.canary.Namespace, s.selector)
	if err == nil {
		w.pods = s
	}
	pods := &w.Observation.Pods
	pods.Known = ok
	pods.Candidate, pods.Stable = s.sides(found)
	return found, ok, err
}

// readPodsInPlace watches the containers of a StatefulSet during a run. The cache of all such pods leaves them out.
func (w *World) readPodsInPlace() {
	set := w.inPlace.set
	if set == nil || w.canary.Status.Run == nil || set.View.Update == set.View.Current {
		return
	}
	w.pods = selectPods(appsv1.StatefulSetRevisionLabel,
		podSide{set.View.Update, set.Name}, podSide{set.View.Current, set.Name})
	if w.Endpoints {
		_, _, _ = w.watchPods(w.pods) // without the right to, readStatefulSet has halted the Canary
	}
}

// readTargetVersion notes what the candidate's pods are made from.
func (w *World) readTargetVersion() {
	pods, run := &w.Observation.Pods, w.canary.Status.Run
	if w.target != nil {
		pods.TemplateGeneration = w.target.View.TemplateGeneration
	}
	for _, config := range w.source.Configs {
		if config.Kind != workload.ConfigMap {
			continue
		}
		found := kube.Get(w.reader, revision.ConfigTypes[config.Kind], w.canary.Namespace, config.Name)
		if found != nil {
			pods.ConfigWrittenAt = later(pods.ConfigWrittenAt, found.View.WrittenAt)
		}
	}
	if run != nil {
		read := w.LiveRead()
		pods.Fingerprint = kube.Hash([]any{read.template, revision.Published(read.configs), read.updatedPods})
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

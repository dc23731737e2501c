package job

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// FromRevision returns the template of a hook that runs in its revision's own pod. It has no pod until WithPod.
func FromRevision(hook v1beta1.CanaryWebhook) (Template, error) {
	labels := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(hook.Job.FromRevision.Labels)) {
		value := hook.Job.FromRevision.Labels[key]
		if faults := append(content.IsLabelKey(key), content.IsLabelValue(value)...); len(faults) > 0 {
			return Template{}, fmt.Errorf("job.fromRevision.labels has %.80q, which is no valid label (%s): correct it",
				key+"="+value, faults[0])
		}
		labels[key] = value
	}
	pod := map[string]any{"metadata": map[string]any{"labels": labels}}
	return Template{hook, map[string]any{"spec": map[string]any{"template": pod}}}, nil
}

// NeedsPod reports whether the template is one from FromRevision.
func (t Template) NeedsPod() bool { return t.hook.Job.FromRevision != nil }

// WithPod completes such a template with a revision's pod template, which it consumes. The pod keeps what the command
// may need to run, and loses what makes it a server or one of several replicas.
func (t Template) WithPod(pod map[string]any) (Template, error) {
	wanted, spec := t.hook.Job.FromRevision, fields.Map(pod, "spec")
	container, err := containerNamed(spec, wanted.Container)
	if err != nil {
		return t, err
	}
	for _, field := range []string{"ports", "livenessProbe", "readinessProbe", "startupProbe", "lifecycle", "args"} {
		delete(container, field)
	}
	for field, words := range map[string][]string{"command": wanted.Command, "args": wanted.Args} {
		if len(words) > 0 {
			_ = unstructured.SetNestedStringSlice(container, words, field) // it is at the top of a map
		}
	}
	container["terminationMessagePolicy"] = "FallbackToLogsOnError"
	spec["containers"], spec["restartPolicy"] = []any{container}, "Never"
	for _, field := range []string{"topologySpreadConstraints", "readinessGates", "hostname", "subdomain"} {
		delete(spec, field)
	}
	delete(fields.Map(spec, "affinity"), "podAffinity")
	delete(fields.Map(spec, "affinity"), "podAntiAffinity")
	if err := checkMounts(spec); err != nil {
		return t, err
	}
	// Nothing of the app is there to scrape.
	annotations := kube.WithoutOurs((&unstructured.Unstructured{Object: pod}).GetAnnotations())
	maps.DeleteFunc(annotations, func(key, _ string) bool { return strings.HasPrefix(key, "prometheus.io/") })
	own := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	own.SetLabels(t.PodLabels())
	own.SetAnnotations(annotations)
	return Template{t.hook, map[string]any{"spec": map[string]any{"template": own.Object}}}, nil
}

func containerNamed(spec map[string]any, name string) (map[string]any, error) {
	var names []string
	all := fields.Items(spec, "containers")
	for _, container := range all {
		names = append(names, fmt.Sprint(container["name"]))
	}
	if err := CheckContainer(names, name); err != nil {
		return nil, err
	}
	return all[max(slices.Index(names, name), 0)], nil
}

// CheckContainer says why job.fromRevision.container does not choose one of a template's containers.
func CheckContainer(names []string, name string) error {
	if slices.Contains(names, name) || name == "" && len(names) == 1 {
		return nil
	}
	return fmt.Errorf("the revision has the containers %s: name one of them in job.fromRevision.container",
		strings.Join(names, ", "))
}

// checkMounts finds the mount of a StatefulSet's claim, of which each pod has its own.
func checkMounts(spec map[string]any) error {
	volumes := fields.Items(spec, "volumes")
	for _, container := range slices.Concat(fields.Items(spec, "initContainers"), fields.Items(spec, "containers")) {
		for _, mount := range slices.Concat(fields.Items(container, "volumeMounts"),
			fields.Items(container, "volumeDevices")) {
			if !slices.ContainsFunc(volumes, func(v map[string]any) bool { return v["name"] == mount["name"] }) {
				return fmt.Errorf("container %s mounts %s, a claim that a Job cannot have: use job.cronJobRef",
					container["name"], mount["name"])
			}
		}
	}
	return nil
}

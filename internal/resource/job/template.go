package job

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// deadlineMargin is how long after its limit Kubernetes stops a Job, should Haldane be away. Haldane goes
// first, because Kubernetes deletes the pods, and with them the reason why they were late.
const deadlineMargin = 30 * time.Second

// Template is what a hook makes its Jobs from.
type Template struct {
	hook v1beta1.CanaryWebhook
	// fields has the form of a CronJob's jobTemplate.
	fields map[string]any
}

// Inline returns the confined template of a hook that has a Job spec of its own.
func Inline(hook v1beta1.CanaryWebhook) (Template, error) {
	var typed batchv1.JobSpec
	var spec map[string]any
	decoder := json.NewDecoder(bytes.NewReader(hook.Job.Spec.Raw))
	decoder.DisallowUnknownFields()
	if err := cmp.Or(decoder.Decode(&typed), utiljson.Unmarshal(hook.Job.Spec.Raw, &spec)); err != nil {
		return Template{}, fmt.Errorf("job.spec is not the spec of a Job (%s): correct it",
			strings.TrimPrefix(err.Error(), "json: "))
	}
	if forbidden := confinedJob.forbidden("", spec); len(forbidden) > 0 {
		return Template{}, fmt.Errorf("a Job that is written in a Canary is confined, and may not have job.spec.%s: "+
			"remove that, or put the template in a CronJob and use job.cronJobRef",
			strings.Join(forbidden, ", "))
	}
	if len(typed.Template.Spec.Containers) == 0 {
		return Template{}, errors.New("job.spec.template.spec.containers is empty: add a container")
	}
	confine(spec)
	return Template{hook, map[string]any{"spec": spec}}, nil
}

// FromCronJob returns the template of a CronJob, which whoever labelled it has vouched for.
func FromCronJob(hook v1beta1.CanaryWebhook, cronJob *kube.Object) (Template, error) {
	content := fields.Map(cronJob.Body(), "spec", "jobTemplate")
	if len(containers(fields.Map(content, "spec"))) == 0 {
		return Template{}, errors.New("has no containers: add them under spec.jobTemplate.spec.template.spec")
	}
	return Template{hook, content}, nil
}

// Limit is the time that a Job has: the lesser of the hook's timeout and the template's deadline.
func (t Template) Limit() time.Duration {
	limit := t.hook.Timeout.Or(0)
	if seconds, ok := fields.Map(t.fields, "spec")["activeDeadlineSeconds"].(int64); ok && seconds > 0 {
		deadline := time.Duration(min(seconds, math.MaxInt32)) * time.Second
		limit = min(cmp.Or(limit, deadline), deadline)
	}
	return cmp.Or(limit, rollout.DefaultJobLimit)
}

// PodLabels are those that the template gives its pods.
func (t Template) PodLabels() map[string]string {
	return (&unstructured.Unstructured{Object: fields.Map(t.fields, "spec", "template")}).GetLabels()
}

// Job returns the Job that a record stands for.
func (t Template) Job(c *v1beta1.Canary, record v1beta1.JobRecord, env []corev1.EnvVar) *unstructured.Unstructured {
	source := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(t.fields)}
	spec := fields.Map(source.Object, "spec")
	annotations := map[string]string{
		requestedAnnotation: record.RequestedAt.UTC().Format(time.RFC3339Nano), limitAnnotation: t.Limit().String(),
	}
	if ttl, ok := spec["ttlSecondsAfterFinished"].(int64); ok {
		annotations[ttlAnnotation] = strconv.FormatInt(ttl, 10)
	}
	delete(spec, "ttlSecondsAfterFinished")
	spec["activeDeadlineSeconds"] = int64(math.Ceil(t.Limit().Seconds() + deadlineMargin.Seconds()))
	if t.hook.Retries > 0 || spec["backoffLimit"] == nil && spec["backoffLimitPerIndex"] == nil {
		spec["backoffLimit"] = int64(t.hook.Retries)
	}

	u := Jobs.New(c.Namespace, record.Name)
	u.Object["spec"] = spec
	u.SetLabels(kube.WithoutOurs(source.GetLabels()))
	u.SetAnnotations(fields.Merge(kube.WithoutOurs(source.GetAnnotations()), annotations))
	kube.Own(c, u)
	maps.DeleteFunc(fields.Map(spec, "template", "metadata", "labels"),
		func(key string, _ any) bool { return kube.IsOurs(key) })
	fields.Set(spec, u.GetLabels()[kube.CanaryLabel], "template", "metadata", "labels", PodLabel)
	for _, container := range containers(spec) {
		setEnv(container, env)
	}
	return u
}

func containers(spec map[string]any) []map[string]any {
	pod := fields.Map(spec, "template", "spec")
	return slices.Concat(fields.Items(pod, "initContainers"), fields.Items(pod, "containers"))
}

// Addresses are those of the two sides, as host:port. A side with no Service has none.
type Addresses struct{ Canary, Primary string }

// Env returns a Job's environment variables. Every one is always set, so that a template's own value for one,
// which may be meant for production, never stands in.
func Env(c *v1beta1.Canary, record v1beta1.JobRecord, at Addresses) []corev1.EnvVar {
	return []corev1.EnvVar{
		{Name: "HALDANE_CANARY", Value: c.Name},
		{Name: "HALDANE_NAMESPACE", Value: c.Namespace},
		{Name: "HALDANE_CANARY_ADDRESS", Value: at.Canary},
		{Name: "HALDANE_PRIMARY_ADDRESS", Value: at.Primary},
		{Name: "HALDANE_REVISION", Value: record.Revision},
		{Name: "HALDANE_IMAGES", Value: strings.Join(imagesOf(c.Status, record.Run), " ")},
		{Name: "HALDANE_PHASE", Value: string(record.Phase)},
		{Name: "HALDANE_RUN", Value: fmt.Sprint(record.Run)},
		{Name: "HALDANE_WEIGHT", Value: fmt.Sprint(record.Step.Weight)},
		{Name: "HALDANE_ITERATION", Value: fmt.Sprint(record.Step.Iteration)},
	}
}

func imagesOf(status v1beta1.CanaryStatus, run int64) []string {
	if status.Run != nil && status.Run.ID == run {
		return status.Run.Images
	}
	if i := slices.IndexFunc(status.History, func(r v1beta1.RunRecord) bool { return r.ID == run }); i >= 0 {
		return status.History[i].Images
	}
	return nil
}

// setEnv puts the variables first, where the container's own can refer to them. Each $ is doubled,
// or the kubelet would fill a $(NAME) in an image's name from the container's Secrets.
func setEnv(container map[string]any, env []corev1.EnvVar) {
	var list []any
	for _, v := range env {
		list = append(list, map[string]any{"name": v.Name, "value": strings.ReplaceAll(v.Value, "$", "$$")})
	}
	for _, own := range fields.Items(container, "env") {
		if !slices.ContainsFunc(env, func(v corev1.EnvVar) bool { return own["name"] == v.Name }) {
			list = append(list, own)
		}
	}
	container["env"] = list
}

package job

import (
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// API is the API server itself, with no cache. A *kube.Cache is one.
type API interface {
	Fetch(ctx context.Context, r kube.Resource, namespace, name string) (*unstructured.Unstructured, error)
	Find(ctx context.Context, r kube.Resource, namespace string, options metav1.ListOptions) ([]unstructured.Unstructured, error)
	Try(ctx context.Context, r kube.Resource, u *unstructured.Unstructured) error
}

// Answer carries out a task's question. It changes nothing.
func Answer(ctx context.Context, api API, c *v1beta1.Canary, q rollout.JobQuestion) rollout.Result {
	if q.Name == "" {
		return rollout.Result{Hooks: vet(ctx, api, c)}
	}
	return rollout.Result{Job: look(ctx, api, c, q.Name)}
}

func look(ctx context.Context, api API, c *v1beta1.Canary, name string) rollout.JobSighting {
	u, err := api.Fetch(ctx, Jobs.Resource, c.Namespace, name)
	if apierrors.IsNotFound(err) {
		return rollout.JobSighting{State: v1beta1.JobPending}
	}
	if err != nil {
		return rollout.JobSighting{Detail: err.Error()}
	}
	live := Jobs.Trim(u)
	seen := live.View.JobSighting
	switch {
	case !kube.Owns(c, live.Meta()):
		return rollout.JobSighting{State: v1beta1.JobPending, Detail: "a Job of that name exists, and is not this Canary's"}
	case seen.State == v1beta1.JobFailed, seen.State == v1beta1.JobRunning:
		seen.Detail = explain(ctx, api, live)
	}
	return seen
}

// vet returns the hooks whose own Job spec is invalid. Any other refusal, such as a quota's, may be
// gone by the time of a run with no edit to say so, and so is left for the run to find.
func vet(ctx context.Context, api API, c *v1beta1.Canary) (rejected []rollout.HookResult) {
	for _, hook := range c.Spec.Analysis.Webhooks {
		if hook.Job == nil || hook.Job.Spec == nil {
			continue
		}
		template, err := Inline(hook)
		if err != nil { // it is reported as it is
			continue
		}
		// With nothing told, the server's messages number the variables as the author does.
		if flaws := invalidFields(api.Try(ctx, Jobs.Resource, template.Job(c, v1beta1.JobRecord{Name: "haldane-dry-run"}, nil))); flaws != "" {
			rejected = append(rejected, rollout.HookResult{Name: hook.Name, Failure: flaws})
		}
	}
	return rejected
}

func invalidFields(err error) string {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) || status.ErrStatus.Details == nil {
		return ""
	}
	var flaws []string
	for _, cause := range status.ErrStatus.Details.Causes {
		if strings.HasPrefix(cause.Field, "spec.") {
			flaws = append(flaws, "job."+cause.Field+": "+cause.Message)
		}
	}
	return strings.Join(slices.Compact(flaws), "; ")
}

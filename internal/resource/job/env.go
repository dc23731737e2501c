package job

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Addresses are those of the two sides, as host:port. A side with no Service has none.
type Addresses struct{ Canary, Primary string }

// Env returns what a Job is told. Every variable is always set, so that a template's own value for one,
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

// tell puts the variables first, where the container's own can refer to them. Each $ is doubled,
// or the kubelet would fill a $(NAME) in an image's name from the container's Secrets.
func tell(container map[string]any, env []corev1.EnvVar) {
	var list []any
	for _, v := range env {
		list = append(list, map[string]any{"name": v.Name, "value": strings.ReplaceAll(v.Value, "$", "$$")})
	}
	for _, own := range kube.Items(container, "env") {
		if !slices.ContainsFunc(env, func(v corev1.EnvVar) bool { return own["name"] == v.Name }) {
			list = append(list, own)
		}
	}
	container["env"] = list
}

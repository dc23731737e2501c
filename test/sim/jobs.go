package sim

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/job"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

const (
	jobResource model.Resource = "jobs"
	jobTimeout                 = 30 * time.Second
)

var jobTypes = []v1beta1.HookType{v1beta1.PreRolloutHook, v1beta1.RolloutHook, v1beta1.PostRolloutHook}

// jobSpec is an app's hooks that run Jobs. A Job fails if its version is faulty, and a pre-start Job if that
// is dead.
type jobSpec struct {
	types []v1beta1.HookType
	// hang makes it run for ever instead, and meddle has the user delete some Jobs at any time.
	hang, meddle bool
}

// drawJobs has a random stream of its own, so that a story without Jobs is what it would be if there were none.
func drawJobs(seed uint64) (s jobSpec) {
	r := rand.New(rand.NewPCG(seed, 1))
	if r.IntN(4) > 0 {
		return s
	}
	for _, hook := range jobTypes {
		if r.IntN(3) > 0 {
			s.types = append(s.types, hook)
		}
	}
	s.hang, s.meddle = r.IntN(3) == 0, r.IntN(3) == 0
	return s
}

// hooks names each container, or its command, after its hook, which is how the oracle knows a Job.
func (s jobSpec) hooks() (hooks []v1beta1.CanaryWebhook) {
	for _, hook := range s.types {
		spec := fmt.Appendf(nil, `{"ttlSecondsAfterFinished": 0, "template": {"spec": {"containers": [{"name": %q, `+
			`"image": "tests"}]}}}`, hook)
		runs := &v1beta1.HookJob{Spec: &runtime.RawExtension{Raw: spec}}
		if hook == v1beta1.PreStartHook {
			runs = &v1beta1.HookJob{FromRevision: &v1beta1.RevisionJob{Command: []string{string(hook)}}}
		}
		hooks = append(hooks, v1beta1.CanaryWebhook{
			Name: string(hook) + "-job", Type: hook, Timeout: v1beta1.Duration(jobTimeout.String()), Job: runs,
		})
	}
	return hooks
}

// runJob is the Job controller, for a Job that has just been made.
func (a *app) runJob(made *model.Object, ran *jobRun) {
	still := func() bool { return a.API.Get(made.Key) != nil && a.API.Get(made.Key).UID == made.UID }
	t, condition := a.recordOf(ran.version), "Complete"
	preStart := ran.hook == v1beta1.PreStartHook
	if preStart && dead.is(ran.version.Image) || !preStart && a.faulty(ran.version) {
		condition, t.jobFailed = "Failed", t.jobFailed || ran.hook != v1beta1.PostRolloutHook
	}
	if condition == "Complete" || !a.spec.jobs.hang {
		a.After(a.Between(100*time.Millisecond, 5*time.Second), func() {
			if still() {
				ran.over, ran.passed = true, condition == "Complete"
				t.mayStart = t.mayStart || preStart && ran.passed
				a.API.Patch("job-controller", made.Key,
					model.Nest([]any{jsonObject{"type": condition, "status": "True"}}, "status", "conditions"))
			}
		})
	}
	if a.spec.jobs.meddle && !a.repairing && a.Rand.IntN(3) == 0 {
		a.After(a.Between(0, pick(a.Rand, 50*time.Millisecond, 8*time.Second)), func() {
			if still() {
				a.noteJobDeleted(made.Name, ran)
				a.API.Delete(user, made.Key)
			}
		})
	}
}

// expireJob is the TTL controller.
func (a *app) expireJob(o *model.Object) {
	if model.At[any](o.Fields, "spec", "ttlSecondsAfterFinished") != nil &&
		model.At[any](o.Fields, "status", "conditions") != nil {
		a.After(0, func() { a.API.Delete("ttl-controller", o.Key) })
	}
}

// startJobQuestion has the controller's own code answer a question about Jobs.
func (t *taskRunner) startJobQuestion(c *v1beta1.Canary, task rollout.Task) {
	t.calls[task.ID] = t.After(t.Between(time.Millisecond, maxLag), func() {
		if !t.dead {
			t.results[task.ID] = job.Inspect(context.Background(), jobAPI{t.reconciler.Cache, t.process}, c, *task.Job)
			t.enqueue(t.key)
		}
	})
}

// jobAPI adds what the model lacks: its Jobs have no pods and no Events, and none is invalid.
type jobAPI struct {
	*kube.Cache
	process *process
}

func (j jobAPI) Find(context.Context, kube.Resource, string, metav1.ListOptions) ([]unstructured.Unstructured, error) {
	j.process.requests++
	return nil, nil
}

func (j jobAPI) Try(context.Context, kube.Resource, *unstructured.Unstructured) error {
	j.process.requests++
	return nil
}

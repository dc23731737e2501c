package sim

import (
	"context"
	"io"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// inPlace is the story of a StatefulSet. It has the process and the faults of any other, but an
// oracle of its own, in check_inplace.go, since there is no primary and no route to watch.
type inPlace struct {
	*sim
	set     *model.StatefulSet
	canary  model.Key
	weights []int32
	images  []string
	inPlaceRecord
}

// RunInPlace is Run for the story that a seed gives a StatefulSet.
func RunInPlace(seed uint64, trace io.Writer) Report {
	clock := &model.Clock{Rand: rand.New(rand.NewPCG(seed, 1)), Trace: trace}
	r := clock.Rand
	s := &inPlace{
		sim:     &sim{Cluster: model.NewCluster(clock), wrote: map[model.Key]model.Fields{}},
		canary:  model.Key{Resource: model.Canaries, Name: "db"},
		weights: pick(r, []int32{25, 50}, []int32{10, 60, 100}, []int32{40}),
	}
	s.inPlace, s.web, s.Startup = s, &app{sim: s.sim, name: s.canary.Name}, clock.Between(200*time.Millisecond,
		2*time.Second)
	s.set = s.AddStatefulSet(s.canary.Name, func(revision string, index int) bool {
		return !dead.is(revision) && (index > 0 || !fragile.is(revision))
	})
	s.racy = true
	s.install()
	for range pick(r, 1, 2) {
		s.push(pick(r, good, good, good, bad, bad, dead, fragile))
		for range pick(r, 0, 1, 2, 3, 5) {
			fault := pick(r, inPlaceFaults...)
			s.After(s.Between(0, pick(r, time.Second, 8*time.Second, 25*time.Second)), func() { s.inject(fault) })
		}
		s.settle()
	}
	s.writeFaults, s.writesFailUntil = nil, 0
	s.checkRest()
	return s.Report
}

func (s *inPlace) install() {
	s.images = []string{s.newName("v", good)}
	s.write(s.set.Key, manifest(s.set.Name, jsonObject{"spec": jsonObject{
		"replicas": int64(pick(s.Rand, 2, 3, 4, 6)), "podManagementPolicy": pick(s.Rand, "OrderedReady", "Parallel"),
		"ordinals":       jsonObject{"start": int64(pick(s.Rand, 0, 0, 8))},
		"template":       spec{}.template(s.set.Name, s.images[0]),
		"updateStrategy": model.Nest(int64(0), "rollingUpdate", "partition"),
	}}))
	s.settle()
	s.beginRecord()
	s.startProcess()
	c := v1beta1.CanarySpec{
		Provider: kubernetes, RevertOnDeletion: new(true),
		ProgressDeadlineSeconds: new(int32(progressDeadline.Seconds())),
		TargetRef: v1beta1.LocalObjectReference{
			APIVersion: "apps/v1", Kind: "StatefulSet", Name: s.set.Name,
		},
		Analysis: v1beta1.CanaryAnalysis{
			Interval: "2s", Threshold: 1, StepWeights: s.weights, OnNoData: v1beta1.NoDataHold,
			Metrics: []v1beta1.CanaryMetric{{Name: "errors", Query: "{{ updatedPods }}", Threshold: 1}},
		},
	}
	for _, hook := range []v1beta1.HookType{v1beta1.ConfirmRolloutHook, v1beta1.ConfirmPromotionHook} {
		c.Analysis.Webhooks = append(c.Analysis.Webhooks,
			v1beta1.CanaryWebhook{Name: string(hook), Type: hook, URL: "http://hooks.invalid/"})
	}
	s.write(s.canary, manifest(s.canary.Name, jsonObject{"spec": fields.Encode(&c)}))
	s.settle()
}

func (s *inPlace) push(q quality) { s.setImage(s.newName("v", q)) }

func (s *inPlace) setImage(image string) {
	if s.deleted { // from then on, Haldane does not answer for the user's pushes
		return
	}
	s.images = append(s.images, image)
	s.write(s.set.Key, model.Nest(spec{}.template(s.set.Name, image), "spec", "template"))
}

// EvictPod is a fault that only a StatefulSet meets, since its pod may come back with another revision.
const EvictPod Fault = "evicted pod"

var inPlaceFaults = []Fault{
	Crash, CrashBeforeWrite, CrashAfterWrite, LostReply, FailedWrites, StaleCache,
	FailPods, EvictPod, Resize, Resize, Push, Revert, Abort, Command, Suspend, DeleteCanary,
}

func (s *inPlace) inject(fault Fault) {
	s.Logf("FAULT", "%s", fault)
	s.hadFault = true
	switch fault {
	case Crash:
		if !s.process.dead {
			s.process.crash()
		}
	case StaleCache:
		until := s.Now() + s.Between(0, 3*time.Second)
		s.stalledUntil = map[model.Resource]model.Instant{
			pick(s.Rand, model.Pods, model.StatefulSets, model.Canaries): until,
		}
		s.watchStalledUntil = max(s.watchStalledUntil, until)
	case FailPods, EvictPod:
		s.failOrEvictPod(fault)
	case Resize:
		s.notePodChange()
		size := pick(s.Rand, 1, 2, 3, 4, 6, 8)
		// Kubernetes would count the surplus pods towards a finished update.
		if fragile.is(s.set.Update()) && s.passed[s.set.Update()] {
			size = max(size, s.set.Replicas())
		}
		s.write(s.set.Key, model.Nest(int64(size), "spec", "replicas"))
	case Push:
		s.push(pick(s.Rand, good, bad, dead))
	case Revert:
		s.setImage(pick(s.Rand, s.images...))
	default:
		s.injectIntoCanary(fault)
		return
	}
	s.Hits = append(s.Hits, Hit{fault, s.web.status.Phase})
}

func (s *inPlace) injectIntoCanary(fault Fault) {
	if s.deleted {
		return
	}
	switch fault {
	case Abort:
		s.web.send(rollout.NewCommand(s.web.readCanary(), v1beta1.VerbAbort))
	case Command:
		s.web.send(rollout.NewCommand(s.web.readCanary(),
			pick(s.Rand, v1beta1.VerbPromoteFull, v1beta1.VerbRetry, v1beta1.VerbUndo)))
	case Suspend:
		s.suspend(true)
		s.After(s.Between(time.Second, 10*time.Second), func() { s.suspend(false) })
	case DeleteCanary:
		s.deleted = true
		s.remove(s.canary)
	default:
		s.writeFaults = append(s.writeFaults, writeFault{fault: fault, n: s.Writes + pick(s.Rand, 1, 1, 2, 3, 4)})
		return
	}
	s.Hits = append(s.Hits, Hit{fault, s.web.status.Phase})
}

func (s *inPlace) suspend(on bool) {
	if !s.deleted {
		s.write(s.canary, model.Nest(on, "spec", "suspend"))
	}
}

func (s *inPlace) failOrEvictPod(fault Fault) {
	serving := slices.DeleteFunc(s.set.Members(), func(m model.Member) bool { return !m.Serves() })
	if len(serving) == 0 {
		return
	}
	s.notePodChange()
	if victim := pick(s.Rand, serving...); fault == EvictPod {
		s.API.Delete(user, victim.Key)
	} else {
		s.set.MakeUnready(victim, s.Between(100*time.Millisecond, 8*time.Second))
	}
}

// inPlaceTaskRunner opens every gate, and measures the pods that the Canary's own query names.
type inPlaceTaskRunner struct {
	*taskRunner
	story *inPlace
}

func (s *inPlace) newTaskRunner(p *process, key types.NamespacedName) inPlaceTaskRunner {
	return inPlaceTaskRunner{&taskRunner{
		process: p, key: key, calls: map[rollout.TaskID]*model.Timer{}, results: map[rollout.TaskID]rollout.Result{},
	}, s}
}

func (t inPlaceTaskRunner) SetTasks(
	ctx context.Context, c *v1beta1.Canary, tasks []rollout.Task, w *snapshot.Snapshot,
) {
	known := maps.Clone(t.calls)
	t.taskRunner.SetTasks(ctx, c,
		slices.DeleteFunc(slices.Clone(tasks), func(task rollout.Task) bool { return known[task.ID] == nil }), w)
	for _, task := range tasks {
		if known[task.ID] != nil || t.dead {
			continue
		}
		if task.Hook == rollout.LiveRead {
			t.startLiveRead(task, w.LiveRead())
			continue
		}
		t.calls[task.ID] = t.After(t.Between(10*time.Millisecond, maxLatency), func() {
			if !t.dead {
				t.results[task.ID] = t.story.answer(task, w.Checks[0].Query())
				t.enqueue(t.key)
			}
		})
	}
}

func (s *inPlace) answer(task rollout.Task, query string) rollout.Result {
	if !task.Measure {
		s.noteApproval(task)
		return rollout.Result{Hooks: []rollout.HookResult{{Name: string(task.Hook)}}}
	}
	check, named := v1beta1.CheckStatus{Name: "errors", Result: v1beta1.CheckNoData, Message: "no pod matches " +
		query}, regexp.MustCompile("^"+query+"$")
	for _, m := range s.set.Members() {
		switch {
		case !named.MatchString(m.Name) || !m.Serves() || m.Revision != task.Revision:
		case bad.is(m.Revision):
			check.Result, check.Message = v1beta1.CheckFail, m.Name+" fails"
		default:
			check.Result, check.Message = v1beta1.CheckPass, ""
		}
	}
	return rollout.Result{Checks: []v1beta1.CheckStatus{check}}
}

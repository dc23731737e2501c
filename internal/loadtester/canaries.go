package loadtester

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

var canaryResource = v1beta1.SchemeGroupVersion.WithResource("canaries")

// canaryCaches holds a cache for each namespace that is served, or one for all.
type canaryCaches map[string]*watchCache[canaryState]

// watchCanaries caches the Canaries of the namespaces, or of all if there are none, until ctx ends.
func watchCanaries(ctx context.Context, client dynamic.Interface, namespaces []string, log *zap.Logger) canaryCaches {
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	all := canaryCaches{}
	for namespace := range sets.New(namespaces...) {
		all[namespace] = &watchCache[canaryState]{
			what: "Canaries", client: client.Resource(canaryResource).Namespace(namespace), transform: parseCanary,
		}
		go all[namespace].run(ctx, log)
	}
	return all
}

func (cs canaryCaches) get(c canaryRef) (canaryState, error) {
	cache := cmp.Or(cs[metav1.NamespaceAll], cs[c.Namespace])
	if cache == nil {
		return canaryState{}, refuse(http.StatusForbidden,
			"the load tester does not serve the namespace %q: add it to the chart's canaries.namespaces", c.Namespace)
	}
	state, found, err := cache.get(types.NamespacedName{Namespace: c.Namespace, Name: c.Name})
	if err == nil && !found {
		err = refuse(http.StatusForbidden, "there is no Canary %s: give the name and namespace of one", c)
	}
	return state, err
}

// latest reads a Canary again after the store was read, so that an old annotation is not applied over a newer one.
func (cs canaryCaches) latest(c canaryRef, state canaryState) canaryState {
	if newer, err := cs.get(c); err == nil && newer.uid == state.uid {
		return newer
	}
	return state
}

// canaryState is what the load tester keeps of a Canary.
type canaryState struct {
	uid string
	// hooks are those in force: the analysis's own, and then each step's.
	hooks  []webhookSpec
	status canaryStatus
	// skipAnalysis and suspend are those of the spec, unless a policy overrules the first.
	skipAnalysis, suspend bool
	// lastDue holds when each group of hooks was last seen to be due, before this version.
	lastDue map[hookGroup]time.Time
	// annotations holds the last value that each switch's annotation had.
	annotations map[switchKind]annotationValue
}

type webhookSpec struct {
	Name     string           `json:"name"`
	Type     v1beta1.HookType `json:"type"`
	URL      string           `json:"url"`
	Metadata metadata         `json:"metadata"`
	Job      *struct{}        `json:"job"`
	// Step is the place, from 1, of the entry of analysis.steps that has the hook. It is 0 for one of the analysis.
	Step int64 `json:"-"`
}

// hookGroup names the hooks that are due together.
type hookGroup struct {
	hookType v1beta1.HookType
	step     int64
}

func (h webhookSpec) group() hookGroup { return hookGroup{h.Type, h.Step} }

type hookList struct {
	Webhooks []webhookSpec `json:"webhooks"`
}

// planStatus has the analysis in force of a Canary that has steps or a policy.
type planStatus struct {
	Locked   []string `json:"locked"`
	Analysis struct {
		Webhooks []webhookSpec `json:"webhooks"`
		Steps    []hookList    `json:"steps"`
	} `json:"analysis"`
}

func (p *planStatus) hooks() []webhookSpec {
	hooks := slices.Clone(p.Analysis.Webhooks)
	for i, step := range p.Analysis.Steps {
		for _, hook := range step.Webhooks {
			hook.Step = int64(i + 1)
			hooks = append(hooks, hook)
		}
	}
	return hooks
}

// canaryStatus names only the fields that it needs, so that a change to any other cannot stop it being read.
type canaryStatus struct {
	// ObservedGeneration, Plan, Run and Outbox are written by Haldane, and not by Flagger.
	ObservedGeneration int64         `json:"observedGeneration"`
	Plan               *planStatus   `json:"plan"`
	Run                *runStatus    `json:"run"`
	Outbox             []outboxEntry `json:"outbox"`

	Phase              v1beta1.CanaryPhase `json:"phase"`
	LastAppliedSpec    string              `json:"lastAppliedSpec"`
	LastTransitionTime metav1.Time         `json:"lastTransitionTime"`
	Conditions         []struct {
		LastTransitionTime string `json:"lastTransitionTime"`
	} `json:"conditions"`
}

type runStatus struct {
	StartedAt string `json:"startedAt"`
	Step      struct {
		Name  v1beta1.StepName `json:"name"`
		Index int64            `json:"index"`
	} `json:"step"`
	TrafficStep int64 `json:"trafficStep"`
	Weight      int64 `json:"weight"`
	Mirror      bool  `json:"mirror"`
	Steering    struct {
		Hold     v1beta1.Hold `json:"hold"`
		Recheck  bool         `json:"recheck"`
		Skip     bool         `json:"skip"`
		Override string       `json:"override"`
	} `json:"steering"`
}

type outboxEntry struct {
	Hook v1beta1.HookType `json:"hook"`
}

// parseCanary keeps what the load tester needs of a Canary. One that it cannot read has no hooks, so nothing is done
// for it.
func parseCanary(object *unstructured.Unstructured, previous canaryState) canaryState {
	var fields struct {
		Spec struct {
			Analysis     hookList `json:"analysis"`
			SkipAnalysis bool     `json:"skipAnalysis"`
			Suspend      bool     `json:"suspend"`
		} `json:"spec"`
		Status canaryStatus `json:"status"`
	}
	state := canaryState{uid: string(object.GetUID()), annotations: map[switchKind]annotationValue{}}
	if runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &fields) == nil {
		state.hooks, state.status = fields.Spec.Analysis.Webhooks, fields.Status
		state.skipAnalysis, state.suspend = fields.Spec.SkipAnalysis, fields.Spec.Suspend
	}
	if plan := state.status.Plan; plan != nil {
		state.hooks, state.skipAnalysis = plan.hooks(), state.skipAnalysis && len(plan.Locked) == 0
	}
	for i := range state.hooks {
		state.hooks[i].Type = cmp.Or(state.hooks[i].Type, v1beta1.RolloutHook)
	}
	version, values := object.GetResourceVersion(), object.GetAnnotations()
	if previous.uid != state.uid {
		previous, version = canaryState{}, ""
	}
	state.lastDue = previous.dueUntil(time.Now())
	for _, kind := range switchKinds {
		value := values[kind.annotation()]
		state.annotations[kind] = previous.annotations[kind].next(value, version, state.status.runID())
	}
	return state
}

func (s canaryStatus) byFlagger() bool { return s.ObservedGeneration == 0 && s.Phase != "" }

// runID identifies the run under way, and is empty if there is none.
func (s canaryStatus) runID() string {
	if s.Run != nil {
		return s.Run.StartedAt
	}
	running := []v1beta1.CanaryPhase{
		v1beta1.PhaseWaiting, v1beta1.PhaseProgressing, v1beta1.PhaseWaitingPromotion,
		v1beta1.PhasePromoting, v1beta1.PhaseFinalising,
	}
	if !s.byFlagger() || !slices.Contains(running, s.Phase) {
		return ""
	}
	id := s.LastAppliedSpec + "@"
	for _, condition := range s.Conditions { // its one condition changes when a run begins and when it ends
		id += condition.LastTransitionTime
	}
	return id
}

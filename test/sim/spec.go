package sim

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

const (
	traefik    = "traefik"
	gatewayAPI = "gatewayapi:v1"
	kubernetes = "kubernetes"

	drain            = 2 * time.Second
	progressDeadline = 40 * time.Second
	errorTimeout     = 8 * time.Second
	// unmeasuredLimit is how long a provider's errors leave a canary its traffic.
	unmeasuredLimit = 2 * time.Minute
	gateTimeout     = 5 * time.Second
	hookTimeout     = 3 * time.Second
)

// spec is what a user chooses for an app: its Canary, its Deployment and its scaler.
type spec struct {
	provider string
	// ladder lists weights, of which a weighted run takes the first steps. Any other takes iterations.
	ladder                       []int
	steps, iterations            int
	weighted                     bool
	returnStep                   int
	interval                     time.Duration
	threshold                    int
	readyPercent                 int
	skip, suspend                bool
	match, mirror, sticky        bool
	alerts, handBack, timedGates bool
	compare                      bool
	hooks                        []v1beta1.HookType
	// refusals is how often each gate says no to each version before it says yes.
	refusals int
	manual   *v1beta1.ManualGates
	jobs     jobSpec
	plan     plan
	// windows lets runs start only in odd minutes, and budget gives the target a PodDisruptionBudget.
	windows, budget bool
	// httpAddOn puts KEDA's interceptor in front of an app that can have it.
	httpAddOn bool
	// outwaitsErrors leaves errorTimeout out.
	outwaitsErrors bool
	// byDefault leaves revertOnDeletion out of a Canary that is handed back.
	byDefault bool
	route     routeKind
	// port is where the version that is asked for listens.
	port port

	replicas, surge, unavailable int
	recreate, config, ownService bool
	// daemonSet makes the target one, with a pod on each of so many nodes as there are replicas.
	daemonSet, secret bool
	// worker is true for an app with no Service.
	worker bool

	// scaler is empty for an app with none.
	scaler           model.Resource
	minPods, maxPods int
	userPause        bool
}

// describe follows the one pointer, whose address would differ between two runs of a seed.
func (s spec) describe() string {
	gates := s.manual
	s.manual = nil
	return fmt.Sprintf("%+v with manual gates %+v", s, gates)
}

var hookTypes = []v1beta1.HookType{
	v1beta1.ConfirmRolloutHook, v1beta1.PreRolloutHook, v1beta1.RolloutHook, v1beta1.ConfirmTrafficIncreaseHook,
	v1beta1.ConfirmPromotionHook, v1beta1.PostRolloutHook, v1beta1.RollbackHook, v1beta1.EventHook,
}

func drawSpec(r *rand.Rand) spec {
	oneIn := func(n int) bool { return r.IntN(n) == 0 }
	s := spec{
		provider: pick(r, traefik, traefik, gatewayAPI, gatewayAPI, kubernetes),
		ladder:   pick(r, []int{25, 50, 75}, []int{10, 60, 100}), steps: pick(r, 1, 2, 2, 3), iterations: pick(r, 1, 2),
		returnStep: pick(r, 0, 0, 40), interval: pick(r, 2*time.Second, 3*time.Second), threshold: pick(r, 1, 2),
		readyPercent: pick(r, 100, 100, 100, 50), skip: oneIn(12), refusals: pick(r, 0, 0, 1),
		replicas: pick(r, 1, 2, 3, 4), surge: pick(r, 2, 4), unavailable: pick(r, 0, 1),
		recreate: oneIn(8), config: oneIn(2), ownService: !oneIn(3),
		scaler: pick(r, "", model.HPAs, model.ScaledObjects), minPods: pick(r, 1, 2), maxPods: pick(r, 3, 6),
	}
	s.weighted = s.provider != kubernetes && !oneIn(3)
	s.alerts, s.handBack, s.byDefault, s.timedGates = oneIn(4), !oneIn(6), !oneIn(4), oneIn(8)
	if s.timedGates && oneIn(2) {
		s.refusals = math.MaxInt
	}
	if s.provider == gatewayAPI {
		s.match, s.mirror, s.sticky = oneIn(3), oneIn(3), oneIn(4)
	}
	if s.scaler == model.ScaledObjects {
		s.minPods, s.userPause = pick(r, 0, 1, 2), oneIn(8)
	}
	for _, hook := range hookTypes {
		if oneIn(4) {
			s.hooks = append(s.hooks, hook)
		}
	}
	s.manual = drawManualGates(r, s)
	s.compare, s.secret = oneIn(5), oneIn(6)
	if s.provider != kubernetes {
		s.route = pick(r, madeRoute, madeRoute, madeRoute, borrowedRoute, namedRoute)
	}
	if oneIn(6) {
		s.port = port{number: 9898, name: pick(r, "", "", "http")}
	}
	if s.daemonSet = s.scaler == "" && oneIn(3); s.daemonSet {
		s.recreate, s.surge, s.unavailable = false, 0, 1
	}
	return s
}

// kind returns the type of the target and its primary.
func (s spec) kind() model.Resource {
	if s.daemonSet {
		return model.DaemonSets
	}
	return model.Deployments
}

func (s spec) has(hook v1beta1.HookType) bool { return slices.Contains(s.hooks, hook) }

// require adds a hook, and makes gates refuse at first.
func (s *spec) require(hook v1beta1.HookType) {
	if s.refusals = max(s.refusals, 1); !s.has(hook) {
		s.hooks = append(slices.Clone(s.hooks), hook)
	}
}

// edit makes one change that a user might make at any time.
func (s *spec) edit(r *rand.Rand) {
	switch r.IntN(5) {
	case 0:
		s.skip = !s.skip
	case 1:
		s.steps, s.iterations = pick(r, 1, 2, 3), pick(r, 1, 2, 3)
		if s.stepped() {
			s.plan.steps = s.drawSteps(r)
		}
	case 2:
		s.weighted = s.provider != kubernetes && !s.weighted || s.pooled() || s.stepped()
	case 3:
		s.interval, s.threshold = pick(r, 2*time.Second, 4*time.Second), pick(r, 1, 3)
	default:
		if hook := pick(r, hookTypes...); s.has(hook) {
			s.hooks = slices.DeleteFunc(slices.Clone(s.hooks), func(h v1beta1.HookType) bool { return h == hook })
		} else {
			s.hooks = append(slices.Clone(s.hooks), hook)
		}
	}
}

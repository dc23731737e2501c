package controller

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/haldane-cd/haldane/internal/analysis"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/internal/remote/fanout"
	"github.com/haldane-cd/haldane/internal/remote/webhook"
	"github.com/haldane-cd/haldane/internal/resource/job"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	// comparePeriod is about how often evidence is gathered, with scrapes at a usual interval.
	comparePeriod = 15 * time.Second
	// rollbackHookDelay is how long a rollback hook may take before the next is called too.
	rollbackHookDelay = time.Second
)

// taskCall carries out one task.
type taskCall struct {
	*Controller
	rollout.Task
	canary       *v1beta1.Canary
	log          *zap.Logger
	metricChecks []analysis.Check
	provider     alertProvider
	liveRead     snapshot.LiveRead
}

func (c taskCall) run(ctx context.Context) (result rollout.Result) {
	defer func() {
		if r := recover(); r != nil { // as a failed hook it passes no gate, and reaches the status
			result = rollout.Result{Hooks: []rollout.HookResult{c.panicked(string(c.Hook), r)}, Delivered: c.eventIDs()}
		}
	}()
	switch {
	case c.Hook == v1beta1.EventHook:
		c.callEventHooks(ctx)
		result.Delivered = c.eventIDs()
	case c.Hook == rollout.Alerts:
		result.Hooks = c.sendAlert(ctx)
	case c.Job != nil:
		return job.Inspect(ctx, c.cache, c.canary, *c.Job)
	case c.Hook == rollout.LiveRead:
		result.Live = c.liveRead.Answer(ctx, c.cache)
	case c.Look != nil:
		result.Look = new(analysis.Gather(ctx, c.clients, c.checksEvery(comparePeriod), c.secret, *c.Look))
	case c.Series != 0:
		result.MissingSeries = c.findSeries(ctx)
	case c.Measure:
		return c.measure(ctx)
	case c.Hook == v1beta1.RollbackHook:
		result.Hooks = c.callRollbackHooks(ctx)
	default:
		result.Hooks = c.callHooks(ctx)
	}
	return result
}

func (c taskCall) measure(ctx context.Context) (result rollout.Result) {
	began, interval := time.Now(), c.canary.Interval()
	result.Checks, result.Unfinished = analysis.Round{
		Clients: c.clients, Secret: c.secret, Interval: interval,
		Fails: func(i int, check v1beta1.CheckStatus) bool { return c.Fails(c.canary, i, check) },
	}.Measure(ctx, analysis.During(c.Exposure, c.checksEvery(interval)))
	if ctx.Err() == nil {
		c.metrics.Round(c.canary, time.Since(began))
	}
	return result
}

func (c taskCall) checksEvery(period time.Duration) []analysis.Check {
	return analysis.RateLimited(c.queryLimits, period, analysis.WithIdentity(c.identity, c.metricChecks))
}

func (c taskCall) panicked(name string, cause any) rollout.HookResult {
	c.log.Error("Recovered from a panic", zap.Any("panic", cause))
	failure := fmt.Sprint("internal error: ", cause)
	return rollout.HookResult{Name: name, Failure: failure, Reply: failure, Broken: true}
}

// callHooks calls the hooks of a type in order, until one fails. Post-rollout hooks decide nothing, so all are called.
func (c taskCall) callHooks(ctx context.Context) (results []rollout.HookResult) {
	for _, hook := range c.canary.Hooks(c.Hook) {
		result := c.runHook(ctx, hook)
		if results = append(results, result); result.Failure != "" && c.Hook != v1beta1.PostRolloutHook {
			break
		}
	}
	return results
}

// callRollbackHooks calls them in order, until one succeeds. One that is slow does not delay the others.
func (c taskCall) callRollbackHooks(ctx context.Context) (results []rollout.HookResult) {
	hooks := c.canary.Hooks(c.Hook)
	answers := fanout.Call[rollout.HookResult]{
		Ask:         func(ctx context.Context, i int) rollout.HookResult { return c.runHook(ctx, hooks[i]) },
		Decisive:    func(_ int, r rollout.HookResult) bool { return r.Failure == "" },
		Concurrency: 1, SlowAfter: rollbackHookDelay, Period: c.canary.Interval(),
	}.Run(ctx, len(hooks))
	for _, answer := range answers {
		if answer != nil {
			results = append(results, *answer)
		}
	}
	return results
}

func (c taskCall) runHook(ctx context.Context, hook v1beta1.CanaryWebhook) (result rollout.HookResult) {
	defer func() {
		if r := recover(); r != nil {
			result = c.panicked(hook.Name, r)
		}
	}()
	result.Name = hook.Name
	if err := c.callHook(ctx, hook, c.payload(c.Phase, c.Revision, c.Images)); err != nil {
		result.Failure = err.Error()
		result.Reply, result.Broken = webhook.DescribeReply(err)
		// Flagger's wording is the body alone, which suits only a hook that said no.
		if code, _, _ := strings.Cut(result.Reply, ":"); result.Broken && !strings.HasPrefix(result.Failure, code) {
			result.Failure += " (" + code + ")"
		}
	}
	return result
}

// callEventHooks sends each event to each event hook. A receiver that fails is only logged.
func (c taskCall) callEventHooks(ctx context.Context) {
	hooks := c.canary.Hooks(v1beta1.EventHook)
	if len(hooks) == 0 && c.opts.EventWebhook != "" {
		hooks = []v1beta1.CanaryWebhook{{Name: "global", URL: c.opts.EventWebhook}}
	}
	for _, event := range c.Events {
		payload := c.payload(event.Phase, event.Revision, event.Images)
		payload.Metadata = map[string]string{
			"eventMessage": event.Message,
			"eventType":    eventType(event.Warning),
			"timestamp":    strconv.FormatInt(event.Time.UnixMilli(), 10),
		}
		for _, hook := range hooks {
			if err := c.callHook(ctx, hook, payload); err != nil && ctx.Err() == nil {
				c.log.Warn("Event hook failed", zap.String("hook", hook.Name), zap.Error(err))
			}
		}
	}
}

func (c taskCall) eventIDs() (ids []string) {
	for _, event := range c.Events {
		ids = append(ids, event.ID)
	}
	return ids
}

func (c taskCall) payload(phase v1beta1.CanaryPhase, revision string, images []string) webhook.Payload {
	return webhook.Payload{
		Name: c.canary.Name, Namespace: c.canary.Namespace, Phase: phase, Checksum: revision, Revision: revision,
		Images: images,
	}
}

func (c taskCall) callHook(ctx context.Context, hook v1beta1.CanaryWebhook, payload webhook.Payload) error {
	var header http.Header
	if ref := hook.HeadersSecretRef; ref != nil {
		secret, err := c.fetchSecret(ctx, types.NamespacedName{Namespace: c.canary.Namespace, Name: ref.Name})
		if err != nil {
			return err
		}
		if header, err = webhook.Headers(secret); err != nil {
			return err
		}
	}
	return c.hooks.Call(ctx, hook, payload, header)
}

// seriesPeriod paces the queries for series. It is long, so that those of a whole fleet do not crowd out its checks.
const seriesPeriod = 5 * time.Minute

// findSeries returns why the built-in checks would have no data, or nothing once they would.
func (c taskCall) findSeries(ctx context.Context) string {
	// The interval is the user's own measure of how long metrics take.
	timeout := min(max(3*c.canary.Interval(), 20*time.Second), 2*time.Minute)
	pause := wait.Backoff{Duration: timeout / 4, Steps: math.MaxInt32}
	if c.Series == rollout.AwaitSeries {
		pause.Factor, pause.Cap = 1.5, seriesPeriod
	}
	for began := time.Now(); ; {
		missing := analysis.MissingSeries(ctx, c.clients, c.checksEvery(seriesPeriod))
		if missing == "" || c.Series == rollout.FindSeries && time.Since(began) >= timeout {
			return missing
		}
		select {
		case <-time.After(pause.Step()):
		case <-ctx.Done():
			return missing
		}
	}
}

// shareTokenLabel lets a provider use a Secret that holds a service account's token.
const shareTokenLabel = kube.Prefix + "share-token"

// fetchSecret reads a Secret when it is needed, since no Secret's data is cached.
func (c *Controller) fetchSecret(ctx context.Context, name types.NamespacedName) (*corev1.Secret, error) {
	u, err := c.cache.Fetch(ctx, revision.ConfigTypes[workload.Secret].Resource, name.Namespace, name.Name)
	if err != nil {
		return nil, err
	}
	var secret corev1.Secret
	return &secret, fields.Decode(u, &secret)
}

// secret reads a provider's credentials. They go to an address of the user's choosing, so a
// token for the cluster, the controller's own included, needs the consent of its Secret's owner.
func (c *Controller) secret(ctx context.Context, name types.NamespacedName) (map[string][]byte, error) {
	secret, err := c.fetchSecret(ctx, name)
	if err != nil {
		return nil, err
	}
	if secret.Type == corev1.SecretTypeServiceAccountToken && secret.Labels[shareTokenLabel] != "true" {
		return nil, fmt.Errorf("the Secret %s holds a service account's token: "+
			"label it %s=true to let providers send it", name, shareTokenLabel)
	}
	return secret.Data, nil
}

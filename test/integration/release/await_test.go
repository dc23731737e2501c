package release

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// waitLimit bounds every wait. It is far above what any should take, and measures nothing.
const waitLimit = 90 * time.Second

// statusLog holds every status that a Canary has had.
type statusLog struct {
	mu   sync.Mutex
	seen []timedStatus
}

type timedStatus struct {
	at time.Time
	v1beta1.CanaryStatus
}

func (a *app) recordStatuses() *statusLog {
	log := &statusLog{}
	client := a.canaries.FlaggerV1beta1().Canaries(a.namespace)
	options := metav1.ListOptions{FieldSelector: "metadata.name=" + a.name}
	list, err := client.List(a.t.Context(), options)
	assert.Must(a.t, err)
	watcher, err := watchtools.NewRetryWatcherWithContext(a.t.Context(), list.ResourceVersion, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, from metav1.ListOptions) (watch.Interface, error) {
			from.FieldSelector = options.FieldSelector
			return client.Watch(ctx, from)
		},
	})
	assert.Must(a.t, err)
	go func() {
		for event := range watcher.ResultChan() {
			if c, ok := event.Object.(*v1beta1.Canary); ok {
				log.mu.Lock()
				log.seen = append(log.seen, timedStatus{time.Now(), c.Status})
				log.mu.Unlock()
			}
		}
	}()
	return log
}

func (l *statusLog) all() []timedStatus {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.seen)
}

// weights returns each weight that the status has given, without repeats.
func (l *statusLog) weights() (weights []int32) {
	for _, s := range l.all() {
		weights = append(weights, s.RoutedWeight)
	}
	return slices.Compact(weights)
}

// phases returns each phase that the status has given, without repeats.
func (l *statusLog) phases() (phases []v1beta1.CanaryPhase) {
	for _, s := range l.all() {
		if s.Phase != "" {
			phases = append(phases, s.Phase)
		}
	}
	return slices.Compact(phases)
}

// explainFailure prints the story of the Canary when its test has failed.
func (a *app) explainFailure() {
	if !a.t.Failed() {
		return
	}
	var story strings.Builder
	for _, s := range a.statuses.all() {
		fmt.Fprintf(&story, "%s %s %d%% %s %v\n", s.at.Format("15:04:05.000"), s.Phase, s.RoutedWeight, s.Message,
			s.Problems)
	}
	if a.controller != nil {
		for line := range strings.Lines(a.controller.Output()) {
			if strings.Contains(line, a.name+"."+a.namespace) {
				story.WriteString(line)
			}
		}
	}
	a.t.Logf("Canary %s/%s:\n%s", a.namespace, a.name, story.String())
}

// status is the Canary's latest.
func (a *app) status() v1beta1.CanaryStatus {
	if all := a.statuses.all(); len(all) > 0 {
		return all[len(all)-1].CanaryStatus
	}
	return v1beta1.CanaryStatus{}
}

// awaitStatus returns the status once ok holds for the latest one, or has for one since the call.
func (a *app) awaitStatus(what string, ok func(v1beta1.CanaryStatus) bool) (found v1beta1.CanaryStatus) {
	a.t.Helper()
	from := max(len(a.statuses.all())-1, 0)
	assert.Eventually(a.t, waitLimit, func() error {
		for _, s := range a.statuses.all()[from:] {
			if found = s.CanaryStatus; ok(found) {
				return nil
			}
		}
		return fmt.Errorf("waiting for %s: the Canary is %s: %s", what, found.Phase, found.Message)
	})
	return found
}

func (a *app) awaitPhase(phase v1beta1.CanaryPhase) v1beta1.CanaryStatus {
	a.t.Helper()
	return a.awaitStatus("phase "+string(phase), func(s v1beta1.CanaryStatus) bool { return s.Phase == phase })
}

func (a *app) awaitWeight(weight int32) v1beta1.CanaryStatus {
	a.t.Helper()
	return a.awaitStatus(fmt.Sprint("weight ", weight),
		func(s v1beta1.CanaryStatus) bool { return s.RoutedWeight == weight })
}

func (a *app) awaitProblem(reason string) v1beta1.Problem {
	a.t.Helper()
	has := func(p v1beta1.Problem) bool { return p.Reason == reason }
	s := a.awaitStatus("problem "+reason,
		func(s v1beta1.CanaryStatus) bool { return slices.ContainsFunc(s.Problems, has) })
	return s.Problems[slices.IndexFunc(s.Problems, has)]
}

// awaitRun waits for the end of a run, counted from 1, and fails the test unless it has the outcome.
func (a *app) awaitRun(id int64, outcome v1beta1.Outcome) v1beta1.RunRecord {
	a.t.Helper()
	is := func(r v1beta1.RunRecord) bool { return r.ID == id }
	s := a.awaitStatus(fmt.Sprint("the end of run ", id),
		func(s v1beta1.CanaryStatus) bool { return slices.ContainsFunc(s.History, is) })
	run := s.History[slices.IndexFunc(s.History, is)]
	if run.Outcome != outcome {
		a.t.Fatalf("run %d ended as %s (%s), want %s", id, run.Outcome, run.Reason, outcome)
	}
	return run
}

// awaitDeployment returns a Deployment once it exists and check returns nil for it.
func (a *app) awaitDeployment(name string, check func(*appsv1.Deployment) error) (d *appsv1.Deployment) {
	a.t.Helper()
	assert.Eventually(a.t, waitLimit, func() (err error) {
		if d, err = a.Client.AppsV1().Deployments(a.namespace).Get(a.t.Context(), name,
			metav1.GetOptions{}); err != nil {
			return err
		}
		return check(d)
	})
	return d
}

// awaitPrimary waits until the primary has exactly so many pods, all ready and of one tag.
func (a *app) awaitPrimary(tag string, pods int32) *appsv1.Deployment {
	a.t.Helper()
	return a.awaitDeployment(a.name+"-primary", func(d *appsv1.Deployment) error {
		image, s := d.Spec.Template.Spec.Containers[0].Image, d.Status
		return assert.ErrorUnless(image == "app:"+tag && s.ObservedGeneration == d.Generation && s.Replicas == pods &&
			s.UpdatedReplicas == pods && s.AvailableReplicas == pods,
			"the primary runs %s with status %+v, want %d pods of app:%s", image, s, pods, tag)
	})
}

// awaitParked waits until the target has no pods.
func (a *app) awaitParked() {
	a.t.Helper()
	a.awaitDeployment(a.name, func(d *appsv1.Deployment) error {
		return assert.ErrorUnless(*d.Spec.Replicas == 0 && d.Status.Replicas == 0,
			"the target wants %d pods and has %d", *d.Spec.Replicas, d.Status.Replicas)
	})
}

// awaitEvent waits for an Event on the Canary whose message contains text.
func (a *app) awaitEvent(text string) {
	a.t.Helper()
	assert.Eventually(a.t, waitLimit, func() error {
		events, err := a.Client.CoreV1().Events(a.namespace).List(a.t.Context(),
			metav1.ListOptions{FieldSelector: "involvedObject.kind=Canary,involvedObject.name=" + a.name})
		assert.Must(a.t, err)
		var messages []string
		for _, e := range events.Items {
			messages = append(messages, e.Message)
		}
		return assert.ErrorUnless(slices.ContainsFunc(messages,
			func(m string) bool { return strings.Contains(m, text) }), "no Event has %q: %q", text, messages)
	})
}

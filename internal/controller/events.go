package controller

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"sync"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	recordutil "k8s.io/client-go/tools/record/util"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/fair"
	"github.com/haldane-cd/haldane/internal/kube/client"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// Filters and alerts made for Flagger select on this source and reason.
const (
	eventSource = "flagger"
	eventReason = "Synced"
)

const (
	// eventSenders share the Canaries of one namespace. Each sends one Event at a time, in order.
	eventSenders = 8
	// eventBacklog is how many Events may wait. Those of a namespace that has no place left in it are dropped.
	eventBacklog = 8000
	eventTimeout = time.Minute
)

// eventRetries last longer than a restart of the API server.
var eventRetries = wait.Backoff{Duration: time.Second, Factor: 2, Jitter: 0.5, Steps: 8}

// eventRecorder sends Kubernetes Events in the background. client-go's broadcaster has one queue for all namespaces,
// in which a busy one would have the Events of the others dropped.
type eventRecorder struct {
	client     corev1client.EventsGetter
	correlator *record.EventCorrelator
	log        *zap.Logger
	// start gives a sender a goroutine, for as long as it has Events.
	start func(eventSender)

	mu      sync.Mutex
	backlog *fair.Quota
	queues  map[eventSender][]*corev1.Event
	// overflowed holds the namespaces that have lost an Event since they last had none waiting.
	overflowed map[string]bool
}

type eventSender struct {
	namespace string
	number    uint32
}

// newEventRecorder has its own client, so that Events take no share of the rate limit from rollbacks.
func newEventRecorder(ctx context.Context, config *rest.Config, log *zap.Logger) (*eventRecorder, error) {
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	client.SetRateLimiter(config)
	client, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("making a client for Events: %w", err)
	}
	r := &eventRecorder{
		client: client, log: log, backlog: fair.NewQuota(eventBacklog), queues: map[eventSender][]*corev1.Event{},
		overflowed: map[string]bool{},
		correlator: record.NewEventCorrelatorWithOptions(record.CorrelatorOptions{
			// The defaults would drop or merge most of a release's Events, which all share one reason.
			BurstSize: 200, QPS: 1, LRUCacheSize: 1024,
			KeyFunc: func(e *corev1.Event) (string, string) {
				group, message := record.EventAggregatorByReasonFunc(e)
				return group + message, message
			},
		}),
	}
	r.start = func(s eventSender) { go r.drain(fair.WithNamespace(ctx, s.namespace), s) }
	return r, nil
}

func (r *eventRecorder) record(c *v1beta1.Canary, e rollout.Event) {
	r.recordOn(v1beta1.SchemeGroupVersion.WithKind("Canary"), &c.ObjectMeta, e)
}

func (c *Controller) recordGroupEvents(g *v1alpha1.CanaryGroup, events []rollout.Event) {
	for _, e := range events {
		c.events.recordOn(v1alpha1.SchemeGroupVersion.WithKind(v1alpha1.CanaryGroupKind), &g.ObjectMeta, e)
		c.logFor(snapshot.GroupKey(g.Namespace, g.Name)).Info(e.Message)
	}
}

func (r *eventRecorder) recordOn(kind schema.GroupVersionKind, c *metav1.ObjectMeta, e rollout.Event) {
	now := metav1.Now()
	name := recordutil.GenerateEventName(c.Name, now.UnixNano())
	event := &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: name},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: kind.GroupVersion().String(), Kind: kind.Kind,
			Namespace: c.Namespace, Name: c.Name, UID: c.UID,
		},
		Type: eventType(e.Warning), Reason: eventReason, Message: e.Message,
		Source: corev1.EventSource{Component: eventSource}, ReportingController: eventSource,
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	sender := eventSender{c.Namespace, crc32.ChecksumIEEE([]byte(c.UID)) % eventSenders}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.backlog.Admits(c.Namespace) {
		if !r.overflowed[c.Namespace] {
			r.overflowed[c.Namespace] = true
			r.log.Warn("Events are being dropped, since too many are waiting", zap.String("namespace", c.Namespace))
		}
		return
	}
	r.backlog.Take(c.Namespace)
	queue, started := r.queues[sender]
	if r.queues[sender] = append(queue, event); !started {
		r.start(sender)
	}
}

func (r *eventRecorder) drain(ctx context.Context, sender eventSender) {
	for event := r.next(sender); event != nil; event = r.next(sender) {
		if err := r.send(ctx, event); err != nil && ctx.Err() == nil {
			canary := event.InvolvedObject.Name + "." + event.Namespace
			r.log.Warn("An Event was not stored", zap.String("canary", canary), zap.Error(err))
		}
	}
}

// next returns nil, and ends the sender, when its queue is empty.
func (r *eventRecorder) next(sender eventSender) *corev1.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	queue := r.queues[sender]
	if len(queue) == 0 {
		if delete(r.queues, sender); !r.sending(sender.namespace) {
			delete(r.overflowed, sender.namespace)
		}
		return nil
	}
	r.queues[sender] = queue[1:]
	r.backlog.Release(sender.namespace)
	return queue[0]
}

func (r *eventRecorder) sending(namespace string) bool {
	for number := range uint32(eventSenders) {
		if _, started := r.queues[eventSender{namespace, number}]; started {
			return true
		}
	}
	return false
}

// send tries again only if the API server gave no answer, and returns the last attempt's error.
func (r *eventRecorder) send(ctx context.Context, event *corev1.Event) error {
	seen, err := r.correlator.EventCorrelate(event)
	if err != nil || seen.Skip {
		return err
	}
	_ = wait.ExponentialBackoffWithContext(ctx, eventRetries, func(ctx context.Context) (bool, error) {
		err = r.write(ctx, seen)
		_, answered := errors.AsType[*apierrors.StatusError](err)
		return err == nil || answered, nil
	})
	if apierrors.IsAlreadyExists(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return nil
	}
	return err
}

// write counts a repeat in the earlier Event, if that still exists.
func (r *eventRecorder) write(ctx context.Context, seen *record.EventCorrelateResult) (err error) {
	ctx, cancel := context.WithTimeout(ctx, eventTimeout)
	defer cancel()
	event, events := seen.Event, r.client.Events(seen.Event.Namespace)
	var stored *corev1.Event
	if event.Count > 1 {
		stored, err = events.Patch(ctx, event.Name, types.StrategicMergePatchType, seen.Patch, metav1.PatchOptions{})
	}
	if event.Count <= 1 || apierrors.IsNotFound(err) {
		event.ResourceVersion = ""
		stored, err = events.Create(ctx, event, metav1.CreateOptions{})
	}
	if err == nil {
		r.correlator.UpdateState(stored)
	}
	return err
}

func eventType(warning bool) string {
	if warning {
		return corev1.EventTypeWarning
	}
	return corev1.EventTypeNormal
}

package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/internal/remote/notify"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// sendAlert tries for as long as the task is wanted, and returns a failure only if the alert is refused for good.
func (c taskCall) sendAlert(ctx context.Context) []rollout.HookResult {
	to := func(context.Context) (notify.Destination, error) { return c.opts.Notifier, nil }
	if !c.Receiver.Global() {
		if c.provider.usable == nil {
			return c.awaitProvider(ctx)
		}
		to = retryWhileMissing(c.destination, c.provider.waitUntil)
	}
	err := c.alerts.Deliver(ctx, notify.Delivery{Message: c.message(c.Events[0]), To: to, Delayed: c.warnOfDelay})
	if err != nil {
		return []rollout.HookResult{{Name: c.Receiver.Name, Failure: err.Error()}}
	}
	return nil
}

// awaitProvider gives up on an AlertProvider that cannot be used. If that comes back first, the task starts anew.
func (c taskCall) awaitProvider(ctx context.Context) []rollout.HookResult {
	select {
	case <-time.After(time.Until(c.provider.waitUntil)):
	case <-ctx.Done():
	}
	name := snapshot.AlertProviders.Describe(c.Receiver.Provider.Namespace, c.Receiver.Provider.Name)
	why := name + " is missing or may not be used: see status.problems"
	return []rollout.HookResult{{Name: c.Receiver.Name, Failure: why}}
}

type resolver = func(context.Context) (notify.Destination, error)

// retryWhileMissing makes a missing Secret a transient failure until the given time,
// and for missingGrace if it is deleted after being read.
func retryWhileMissing(resolve resolver, until time.Time) resolver {
	present := false
	return func(ctx context.Context) (notify.Destination, error) {
		d, err := resolve(ctx)
		if !apierrors.IsNotFound(err) {
			present = present || err == nil
			return d, markOutage(err)
		}
		if present {
			present, until = false, time.Now().Add(missingGrace)
		}
		return d, &httpclient.Failure{Reason: err.Error(), Transient: time.Now().Before(until)}
	}
}

func (c taskCall) warnOfDelay(err error) {
	message := fmt.Sprintf("Alert %.128s was not delivered yet, and will be tried again: %v", c.Receiver.Name, err)
	c.events.record(c.canary, rollout.Event{Warning: true, Message: message})
	c.log.Info(message)
}

// markOutage marks as transient a failure to read a Secret that is an outage of the API server, and no refusal.
func markOutage(err error) error {
	_, unanswered := errors.AsType[net.Error](err)
	status, answered := errors.AsType[*apierrors.StatusError](err)
	failing := answered && status.ErrStatus.Code >= http.StatusInternalServerError
	if unanswered || failing || apierrors.IsTooManyRequests(err) {
		return &httpclient.Failure{Reason: err.Error(), Transient: true}
	}
	return err
}

func (c taskCall) destination(ctx context.Context) (notify.Destination, error) {
	provider := c.provider.usable
	var secret map[string][]byte
	if ref := provider.Spec.SecretRef; ref != nil {
		var err error
		name := types.NamespacedName{Namespace: provider.Namespace, Name: ref.Name}
		if secret, err = c.secret(ctx, name); err != nil {
			return notify.Destination{}, err
		}
	}
	return notify.Resolve(provider.Spec, secret)
}

// message leaves it to the sender to drop the fields that are empty.
func (c taskCall) message(alert v1beta1.Announcement) notify.Message {
	fields := []notify.Field{
		{Name: "Cluster", Value: c.opts.ClusterName},
		{Name: "Revision", Value: alert.Revision},
		{Name: "Images", Value: strings.Join(alert.Images, ", ")},
	}
	for _, f := range alert.Facts {
		fields = append(fields, notify.Field(f))
	}
	return notify.Message{
		Canary: cmp.Or(alert.Group, c.canary.Name), Namespace: c.canary.Namespace,
		Severity: alert.Severity, Text: alert.Message, Time: alert.Time.Time, Fields: fields,
	}
}

// missingGrace is how long alerts wait for an AlertProvider or its Secret to come back, as when it is replaced.
const missingGrace = 5 * time.Minute

// alertProvider is the state of an AlertProvider, as one Canary sees it.
type alertProvider struct {
	// usable is nil while it is missing, or may not be used.
	usable *v1beta1.AlertProvider
	// waitUntil is when alerts stop waiting for it or its Secret. It is zero for one that has never changed.
	waitUntil time.Time
}

// version changes when the AlertProvider is edited, goes or comes back.
func (p alertProvider) version() string {
	if p.usable == nil {
		return ""
	}
	return fmt.Sprint(p.usable.UID, "/", p.usable.Generation)
}

// alertProviders follows one Canary's AlertProviders from pass to pass, to tell one that has just gone from one that
// was never there.
type alertProviders map[v1beta1.CrossNamespaceObjectReference]alertProvider

func (w alertProviders) update(receivers []snapshot.Receiver) {
	usable := map[v1beta1.CrossNamespaceObjectReference]*v1beta1.AlertProvider{}
	for _, r := range receivers {
		ref := v1beta1.CrossNamespaceObjectReference{Namespace: r.Provider.Namespace, Name: r.Provider.Name}
		if usable[ref] = r.Provider; w[ref].usable == nil {
			w[ref] = alertProvider{r.Provider, w[ref].waitUntil}
		}
	}
	for ref, was := range w {
		is := alertProvider{usable[ref], was.waitUntil}
		if is.version() != was.version() {
			is.waitUntil = time.Now().Add(missingGrace)
		}
		if w[ref] = is; is.usable == nil && time.Now().After(is.waitUntil) {
			delete(w, ref)
		}
	}
}

// forTask returns a task's provider. An alert that is older than the controller may have been waiting for it already.
func (w alertProviders) forTask(task rollout.Task, started time.Time) alertProvider {
	p := w[task.Receiver.Provider]
	if p.waitUntil.IsZero() && task.Events[0].Time.Time.Before(started) {
		p.waitUntil = started.Add(missingGrace)
	}
	return p
}

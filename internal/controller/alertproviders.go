package controller

import (
	"fmt"
	"time"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// missingGrace is how long alerts wait for an AlertProvider or its Secret to come back, as when it is replaced.
const missingGrace = 5 * time.Minute

// alertProvider is what a Canary has of an AlertProvider.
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

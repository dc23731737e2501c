package rollout

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	// alertLimit is the alerts' part of the outbox, so that those which wait push out no call to a hook.
	alertLimit = 30
	// An error is still useful late, as when a thousand rollbacks share ten posts a minute. Other alerts go stale.
	errorLifetime, alertLifetime = 6 * time.Hour, 30 * time.Minute
	// minLifetime is what a controller that has just started gives an alert of any age.
	minLifetime = 5 * time.Minute
	// deletionGrace is how long a new alert may keep a deleted Canary. It covers an attempt, and no wait.
	deletionGrace = 15 * time.Second
)

// Receiver is somewhere that alerts go. The zero Provider stands for the global notifier.
type Receiver struct {
	Name     string
	Provider v1beta1.CrossNamespaceObjectReference
}

// Global reports whether the receiver is the controller's own.
func (r Receiver) Global() bool { return r == globalNotifier }

var globalNotifier = Receiver{Name: "to the global notifier"}

// key stands for the receiver in the status, which has no room for 256 names in each alert.
func (r Receiver) key() string {
	sum := sha256.Sum256([]byte(r.Provider.Namespace + "/" + r.Provider.Name))
	return hex.EncodeToString(sum[:4])
}

func severityRank(severity v1beta1.AlertSeverity) int {
	return 1 + slices.Index([]v1beta1.AlertSeverity{v1beta1.SeverityWarn, v1beta1.SeverityError}, severity)
}

// receiversOf returns those that have yet to get an alert. A provider that is listed twice gets it once.
func receiversOf(c *v1beta1.Canary, opts Options, alert v1beta1.Announcement) (receivers []Receiver) {
	entries := c.Spec.Analysis.Alerts
	if len(entries) == 0 && opts.AlertReceiver {
		return []Receiver{globalNotifier}
	}
	seen := slices.Clone(alert.SentTo)
	for _, entry := range entries {
		r := Receiver{Name: entry.Name}
		r.Provider.Namespace, r.Provider.Name = cmp.Or(entry.ProviderRef.Namespace, c.Namespace), entry.ProviderRef.Name
		wanted := severityRank(alert.Severity) >= severityRank(entry.Severity)
		if key := r.key(); wanted && !slices.Contains(seen, key) {
			receivers, seen = append(receivers, r), append(seen, key)
		}
	}
	return receivers
}

// deliverAlerts requests, for each receiver, its oldest pending error and its oldest other alert.
// So no receiver waits for another, and no error for a less severe alert.
func (e *effects) deliverAlerts() {
	type queue struct {
		receiver string
		errors   bool
	}
	s, busy := e.state, map[queue]bool{}
	var outbox []v1beta1.Announcement
	var failures []HookResult
	for _, alert := range s.status.Outbox {
		if !isFor(Alerts)(alert) {
			outbox = append(outbox, alert)
			continue
		}
		waits := false
		var done []Task
		for _, r := range receiversOf(s.canary, e.opts, alert) {
			key := r.key()
			id, in := TaskID(alert.ID+"/"+key), queue{key, alert.Severity == v1beta1.SeverityError}
			task := Task{ID: id, Hook: Alerts, Receiver: r, Events: []v1beta1.Announcement{alert}}
			switch result, answered := s.obs.Results[id]; {
			case answered:
				task.Answered = true
				if done = append(done, task); !result.Recorded {
					alert.SentTo, failures = append(alert.SentTo, key), append(failures, result.Hooks...)
				}
			case e.waitUntil(expiry(alert)) && e.waitUntil(s.obs.WatchingSince.Add(minLifetime)):
				why := "it waited too long, and is dropped: " + alert.Message
				failures = append(failures, HookResult{Name: r.Name, Failure: why})
			case busy[in]:
				waits = true
			default:
				waits, busy[in] = true, true
				e.request(task)
			}
		}
		if waits { // An older CRD drops SentTo. Then only the results say who has had the alert.
			outbox = append(outbox, alert)
			e.request(done...)
		}
	}
	s.status.Outbox = outbox
	for _, failed := range failures {
		e.warn("Alert %s was not delivered: %s", failed.Name, failed.Failure)
	}
}

func expiry(alert v1beta1.Announcement) time.Time {
	if alert.Severity == v1beta1.SeverityError {
		return alert.Time.Add(errorLifetime)
	}
	return alert.Time.Add(alertLifetime)
}

// delayDeletion reports whether a deleted Canary stays to deliver a. It does not for an alert that has had to wait.
func (e *effects) delayDeletion(a v1beta1.Announcement) bool {
	return !isFor(Alerts)(a) || !e.waitUntil(a.Time.Add(deletionGrace)) ||
		!e.waitUntil(e.state.obs.WatchingSince.Add(deletionGrace))
}

// trimAlerts drops the oldest of the least severe alerts, while there are too many.
func (e *effects) trimAlerts() {
	for alerts := e.state.pending(Alerts); len(alerts) > alertLimit; alerts = e.state.pending(Alerts) {
		least := slices.MinFunc(alerts, func(a, b v1beta1.Announcement) int {
			return cmp.Compare(severityRank(a.Severity), severityRank(b.Severity))
		})
		e.remove(Alerts, least.ID)
		e.warn("An alert was not delivered, since %d others are waiting: %s", alertLimit, least.Message)
	}
}

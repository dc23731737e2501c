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
	// An error is worth hearing of late, as when a thousand rollbacks share ten posts a minute. Other news goes stale.
	errorLifetime, alertLifetime = 6 * time.Hour, 30 * time.Minute
	// leastLifetime is what a controller that has just started gives an alert of any age.
	leastLifetime = 5 * time.Minute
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

// receiversOf returns those that are still owed an alert. A provider that is listed twice gets it once.
func (d *decision) receiversOf(alert v1beta1.Announcement) (receivers []Receiver) {
	entries := d.canary.Spec.Analysis.Alerts
	if len(entries) == 0 && d.opts.AlertReceiver {
		return []Receiver{globalNotifier}
	}
	seen := slices.Clone(alert.SentTo)
	for _, entry := range entries {
		r := Receiver{Name: entry.Name}
		r.Provider.Namespace = cmp.Or(entry.ProviderRef.Namespace, d.canary.Namespace)
		r.Provider.Name = entry.ProviderRef.Name
		if key := r.key(); severityRank(alert.Severity) >= severityRank(entry.Severity) && !slices.Contains(seen, key) {
			receivers, seen = append(receivers, r), append(seen, key)
		}
	}
	return receivers
}

// deliverAlerts asks, for each receiver, for the oldest error and the oldest other alert that it is owed.
// So no receiver waits for another, and no error for lesser news.
func (d *decision) deliverAlerts() {
	type queue struct {
		receiver string
		errors   bool
	}
	busy := map[queue]bool{}
	var owed []v1beta1.Announcement
	var failures []HookResult
	for _, alert := range d.Status.Outbox {
		if !isFor(Alerts)(alert) {
			owed = append(owed, alert)
			continue
		}
		waits := false
		var done []Task
		for _, r := range d.receiversOf(alert) {
			key := r.key()
			id, in := TaskID(alert.ID+"/"+key), queue{key, alert.Severity == v1beta1.SeverityError}
			task := Task{ID: id, Hook: Alerts, Receiver: r, Events: []v1beta1.Announcement{alert}}
			switch result, answered := d.obs.Results[id]; {
			case answered:
				task.Answered = true
				if done = append(done, task); !result.Noted {
					alert.SentTo, failures = append(alert.SentTo, key), append(failures, result.Hooks...)
				}
			case d.expired(alert):
				why := "it waited too long, and is dropped: " + alert.Message
				failures = append(failures, HookResult{Name: r.Name, Failure: why})
			case busy[in]:
				waits = true
			default:
				waits, busy[in] = true, true
				d.Tasks = append(d.Tasks, task)
			}
		}
		if waits { // An older CRD drops SentTo. Then only the results say who has had the alert.
			owed, d.Tasks = append(owed, alert), append(d.Tasks, done...)
		}
	}
	d.Status.Outbox = owed
	for _, failed := range failures {
		d.warn("Alert %s was not delivered: %s", failed.Name, failed.Failure)
	}
}

func (d *decision) expired(alert v1beta1.Announcement) bool {
	lifetime := alertLifetime
	if alert.Severity == v1beta1.SeverityError {
		lifetime = errorLifetime
	}
	return d.reached(alert.Time.Add(lifetime)) && d.reached(d.obs.WatchingSince.Add(leastLifetime))
}

// holdsDeletion is true of all that a deleted Canary delivers before it goes. An alert that has had to wait does not.
func (d *decision) holdsDeletion(a v1beta1.Announcement) bool {
	return !isFor(Alerts)(a) || !d.reached(a.Time.Add(deletionGrace)) ||
		!d.reached(d.obs.WatchingSince.Add(deletionGrace))
}

// trimAlerts drops the oldest of the least severe alerts, while there are too many.
func (d *decision) trimAlerts() {
	s := &d.Status
	for alerts := d.queueOf(Alerts); len(alerts) > alertLimit; alerts = d.queueOf(Alerts) {
		least := slices.MinFunc(alerts, func(a, b v1beta1.Announcement) int {
			return cmp.Compare(severityRank(a.Severity), severityRank(b.Severity))
		})
		s.Outbox = slices.DeleteFunc(s.Outbox, func(a v1beta1.Announcement) bool { return a.ID == least.ID })
		d.warn("An alert was not delivered, since %d others are waiting: %s", alertLimit, least.Message)
	}
}

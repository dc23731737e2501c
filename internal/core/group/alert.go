package group

import (
	"fmt"
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// A group has no receivers of its own. Its members deliver its alerts through their outboxes, with their retries.

const (
	alertLimit = 10
	// warningLimit is above the number of warnings that a stage can have at once.
	warningLimit = 100
	// memberFactLimit leaves room for the other fields that an alert shows.
	memberFactLimit = 15
)

// alert has each receiver of the release's members told once. A member that is alone sends its own alerts, but
// knows nothing of the group's holds and commands.
func (d *decision) alert(severity v1beta1.AlertSeverity, message string, facts ...v1beta1.Fact) {
	if r := d.status.Release; r.Alone && r.Hold == "" && (r.Failure == nil || r.Failure.Command == "") {
		return
	}
	alert, served := v1alpha1.Alert{Severity: severity, Message: message}, map[string]bool{}
	alert.Facts = slices.DeleteFunc(append(facts, v1beta1.Fact{Name: "Version", Value: d.status.Version}),
		func(f v1beta1.Fact) bool { return f.Value == "" })
	for i, m := range d.where(func(m member) bool { return m.inRelease() && m.canary != nil }) {
		if i < memberFactLimit && len(m.Images) > 0 {
			alert.Facts = append(
				alert.Facts,
				v1beta1.Fact{Name: m.Name, Value: truncated(strings.Join(m.Images, ", "))},
			)
		}
		sender, keys := v1alpha1.Sender{Name: m.Name}, rollout.ReceiverKeys(m.canary, d.opts, severity)
		for _, key := range keys {
			if served[key] {
				sender.Skip = append(sender.Skip, key)
			}
			served[key] = true
		}
		if len(sender.Skip) < len(keys) {
			alert.Senders = append(alert.Senders, sender)
		}
	}
	if len(alert.Senders) > 0 {
		d.status.Sequence++
		alert.ID = d.status.Sequence
		d.status.Alerts = appendLimited(d.status.Alerts, alert, alertLimit)
	}
}

// warnOnce sends a warning unless this release has sent one for the same occasion.
func (d *decision) warnOnce(occasion, message, reason string) {
	release, key := d.status.Release, digest(occasion)
	if slices.Contains(release.Alerted, key) {
		return
	}
	release.Alerted = appendLimited(release.Alerted, key, warningLimit)
	d.warn("%s", strings.TrimSpace(message+" "+reason))
	d.alert(v1beta1.SeverityWarn, message, v1beta1.Fact{Name: "Reason", Value: truncated(reason)})
}

// warnOfHold reports the hold that has just been set.
func (d *decision) warnOfHold() {
	release := d.status.Release
	d.warnOnce(string(release.Hold), fmt.Sprintf("Release %d is waiting.", release.ID), d.status.Message)
}

// pruneAlerts drops those that every sender has taken.
func (d *decision) pruneAlerts() {
	d.status.Alerts = slices.DeleteFunc(d.status.Alerts, func(a v1alpha1.Alert) bool {
		return !d.any(func(m member) bool {
			return m.canary != nil && m.canary.Status.Group.LastAlert < a.ID &&
				slices.ContainsFunc(a.Senders, func(s v1alpha1.Sender) bool { return s.Name == m.Name })
		})
	})
}

package rollout

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// outboxLimit bounds the status while a receiver is slow. Past it, the oldest events are dropped.
const outboxLimit = 50

func (d *decision) event(format string, args ...any) {
	d.emit(Event{Message: fmt.Sprintf(format, args...)})
}

func (d *decision) warn(format string, args ...any) {
	d.emit(Event{Warning: true, Message: fmt.Sprintf(format, args...)})
}

func (d *decision) emit(e Event) {
	d.Events = append(d.Events, e)
	if d.opts.EventReceiver || len(d.canary.Hooks(v1beta1.EventHook)) > 0 {
		d.owe(v1beta1.EventHook, v1beta1.Announcement{Message: e.Message, Warning: e.Warning})
	}
}

// owe puts an announcement in the status, where it stays until it has been delivered.
func (d *decision) owe(hook v1beta1.HookType, a v1beta1.Announcement) {
	s := &d.Status
	d.owed++
	a.ID, a.Hook, a.Time = fmt.Sprintf("%d-%d", d.now.UnixMicro(), d.owed), string(hook), *d.after(0)
	a.Phase = cmp.Or(s.Phase, v1beta1.PhaseInitializing)
	switch last := d.lastRun(); {
	case s.Run != nil:
		a.Revision, a.Images = s.Run.Revision, s.Run.Images
	case d.Ended != nil:
		a.Revision, a.Images = last.Revision, last.Images
	default:
		a.Revision, a.Images = d.obs.Source.Revision, d.obs.Source.Images
	}
	s.Outbox = append(s.Outbox, a)
	if hook == Alerts {
		d.trimAlerts()
	}
	if len(s.Outbox) > outboxLimit {
		oldest := slices.IndexFunc(s.Outbox, isFor(v1beta1.EventHook))
		if oldest < 0 {
			oldest = max(slices.IndexFunc(s.Outbox, isFor(v1beta1.PostRolloutHook)), 0)
		}
		s.Outbox = slices.Delete(s.Outbox, oldest, oldest+1)
	}
}

// queueOf returns a copy of what is owed to one type of hook.
func (d *decision) queueOf(hook v1beta1.HookType) []v1beta1.Announcement {
	other := func(a v1beta1.Announcement) bool { return !isFor(hook)(a) }
	return slices.DeleteFunc(slices.Clone(d.Status.Outbox), other)
}

func isFor(hook v1beta1.HookType) func(v1beta1.Announcement) bool {
	return func(a v1beta1.Announcement) bool { return a.Hook == string(hook) }
}

// deliver works off the outbox. Each type of hook has its own queue, so a dead receiver of
// events delays nothing else.
func (d *decision) deliver() {
	d.deliverOutcomes()
	d.deliverAlerts()
	d.deliverEvents()
	d.Delivering = d.canary.DeletionTimestamp != nil && slices.ContainsFunc(d.Status.Outbox, d.holdsDeletion)
}

func (d *decision) deliverOutcomes() {
	s := &d.Status
	for {
		i := slices.IndexFunc(s.Outbox, isFor(v1beta1.PostRolloutHook))
		if i < 0 {
			return
		}
		owed := s.Outbox[i]
		result, ok := d.obs.Results[TaskID(owed.ID)]
		if !ok {
			d.Tasks = append(d.Tasks, Task{ID: TaskID(owed.ID), Hook: v1beta1.PostRolloutHook, Phase: owed.Phase, Revision: owed.Revision, Images: owed.Images})
			return
		}
		s.Outbox = slices.Delete(s.Outbox, i, i+1)
		d.announcePassed("Post-rollout", result)
		for _, hook := range result.Hooks {
			if hook.Failure != "" {
				d.warn("Post-rollout hook %s failed %s", hook.Name, hook.Failure)
			}
		}
	}
}

// deliverEvents asks for all that the event hooks are owed. The task is named for its first entry, so
// what joins the queue meanwhile waits for the next.
func (d *decision) deliverEvents() {
	s := &d.Status
	if owed := d.queueOf(v1beta1.EventHook); len(owed) > 0 {
		result := d.obs.Results[TaskID(owed[0].ID)]
		s.Outbox = slices.DeleteFunc(s.Outbox, func(a v1beta1.Announcement) bool { return slices.Contains(result.Delivered, a.ID) })
	}
	if owed := d.queueOf(v1beta1.EventHook); len(owed) > 0 {
		d.Tasks = append(d.Tasks, Task{ID: TaskID(owed[0].ID), Hook: v1beta1.EventHook, Events: owed})
	}
}

func (d *decision) canaryName() string { return d.canary.Name + "." + d.canary.Namespace }

func (d *decision) targetName() string {
	return d.canary.Spec.TargetRef.Name + "." + d.canary.Namespace
}

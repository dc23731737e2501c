package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// outboxLimit bounds the status while a receiver is slow. Past it, the oldest events are dropped.
const outboxLimit = 50

// effects collects what a decision asks for beside its status. It also keeps status.outbox, where what is to be
// sent to hooks and alert receivers stays until it has been delivered.
type effects struct {
	state  state
	opts   Options
	events []Event
	tasks  []Task
	wakeAt time.Time
	// endedRun is the run that this decision has ended, if any, and ended its record.
	endedRun *v1beta1.Run
	ended    *v1beta1.RunRecord
	// storeRevision, pause and restart become the Intent's StoreRevision, Pause and Restart.
	storeRevision, pause bool
	restart              string
	// announced counts this decision's entries in the outbox.
	announced int
}

// requeueAt asks for another decision at t, unless that has come.
func (e *effects) requeueAt(t time.Time) {
	if !e.state.passed(t) && (e.wakeAt.IsZero() || t.Before(e.wakeAt)) {
		e.wakeAt = t
	}
}

// waitUntil is requeueAt, and reports whether the wait is over.
func (e *effects) waitUntil(t time.Time) bool {
	e.requeueAt(t)
	return e.state.passed(t)
}

func (e *effects) request(tasks ...Task) { e.tasks = append(e.tasks, tasks...) }

// call returns the result of a task, and requests the task until there is one.
func (e *effects) call(task Task) (Result, bool) {
	result, ok := e.state.obs.Results[task.ID]
	if !ok {
		e.request(task)
	}
	return result, ok
}

func (e *effects) event(format string, args ...any) {
	e.emit(Event{Message: fmt.Sprintf(format, args...)})
}

func (e *effects) warn(format string, args ...any) {
	e.emit(Event{Warning: true, Message: fmt.Sprintf(format, args...)})
}

// warnHalt reports, in Flagger's words, that a run does not advance.
func (e *effects) warnHalt(why string) { e.warn("%s", e.state.haltMessage(why)) }

func (s state) haltMessage(why string) string {
	return "Halt " + s.canaryName() + " advancement " + why
}

func (e *effects) emit(event Event) {
	e.events = append(e.events, event)
	if e.opts.EventReceiver || len(e.state.canary.Hooks(v1beta1.EventHook)) > 0 {
		e.announce(v1beta1.EventHook, v1beta1.Announcement{Message: event.Message, Warning: event.Warning})
	}
}

// alert is for one about a release, which may be the group's to send.
func (e *effects) alert(severity v1beta1.AlertSeverity, message string, facts ...v1beta1.Fact) {
	if e.groupAlertsInstead() {
		e.passToGroup(severity, message, facts)
	} else {
		e.alertDirectly(severity, message, facts...)
	}
}

// alertDirectly queues an alert, if anyone would receive it.
func (e *effects) alertDirectly(severity v1beta1.AlertSeverity, message string, facts ...v1beta1.Fact) {
	if e.opts.AlertReceiver || len(e.state.canary.Spec.Analysis.Alerts) > 0 {
		e.announce(Alerts, v1beta1.Announcement{Severity: severity, Message: message, Facts: facts})
	}
}

func (e *effects) reportPassedHooks(title string, result Result) {
	for _, hook := range result.Hooks {
		if hook.Failure == "" {
			e.event("%s check %s passed", title, hook.Name)
		}
	}
}

// announce adds to the outbox, with the phase and the revision of this moment.
func (e *effects) announce(hook v1beta1.HookType, a v1beta1.Announcement) {
	s, status := e.state, e.state.status
	e.announced++
	a.ID, a.Hook, a.Time = fmt.Sprintf("%d-%d", s.now.UnixMicro(), e.announced), string(hook), *s.after(0)
	a.Phase = cmp.Or(status.Phase, v1beta1.PhaseInitializing)
	switch last := s.lastRun(); {
	case a.Group != "":
	case status.Run != nil:
		a.Revision, a.Images = status.Run.Revision, status.Run.Images
	case e.ended != nil:
		a.Revision, a.Images = last.Revision, last.Images
	default:
		a.Revision, a.Images = s.obs.Source.Revision, s.obs.Source.Images
	}
	if status.Outbox = append(status.Outbox, a); hook == Alerts {
		e.trimAlerts()
	}
	if len(status.Outbox) > outboxLimit {
		oldest := slices.IndexFunc(status.Outbox, isFor(v1beta1.EventHook))
		if oldest < 0 {
			oldest = max(slices.IndexFunc(status.Outbox, isFor(v1beta1.PostRolloutHook)), 0)
		}
		status.Outbox = slices.Delete(status.Outbox, oldest, oldest+1)
	}
}

// pending returns a copy of the outbox's entries for one type of hook.
func (s state) pending(hook v1beta1.HookType) []v1beta1.Announcement {
	return slices.DeleteFunc(slices.Clone(s.status.Outbox),
		func(a v1beta1.Announcement) bool { return !isFor(hook)(a) })
}

func isFor(hook v1beta1.HookType) func(v1beta1.Announcement) bool {
	return func(a v1beta1.Announcement) bool { return a.Hook == string(hook) }
}

// deliver works off the outbox, and reports whether what is left is worth keeping a deleted Canary for.
// Each type of hook has its own queue, so a dead receiver of events delays nothing else.
func (e *effects) deliver() bool {
	e.deliverOutcomes()
	e.deliverAlerts()
	e.deliverEvents()
	return e.state.deleted() && slices.ContainsFunc(e.state.status.Outbox, e.delayDeletion)
}

func (e *effects) deliverOutcomes() {
	for _, a := range e.state.pending(v1beta1.PostRolloutHook) {
		result, ok := e.call(Task{
			ID: TaskID(a.ID), Hook: v1beta1.PostRolloutHook, Phase: a.Phase, Revision: a.Revision, Images: a.Images,
		})
		if !ok {
			return
		}
		e.remove(v1beta1.PostRolloutHook, a.ID)
		e.reportPassedHooks("Post-rollout", result)
		for _, hook := range result.Hooks {
			if hook.Failure != "" {
				e.warn("Post-rollout hook %s failed %s", hook.Name, hook.Failure)
			}
		}
	}
}

// deliverEvents requests all that is pending for the event hooks. The task is named for its first entry, so
// what joins the queue meanwhile waits for the next.
func (e *effects) deliverEvents() {
	if pending := e.state.pending(v1beta1.EventHook); len(pending) > 0 {
		e.remove(v1beta1.EventHook, e.state.obs.Results[TaskID(pending[0].ID)].Delivered...)
	}
	if pending := e.state.pending(v1beta1.EventHook); len(pending) > 0 {
		e.request(Task{ID: TaskID(pending[0].ID), Hook: v1beta1.EventHook, Events: pending})
	}
}

func (e *effects) remove(hook v1beta1.HookType, ids ...string) {
	status := e.state.status
	status.Outbox = slices.DeleteFunc(status.Outbox,
		func(a v1beta1.Announcement) bool { return isFor(hook)(a) && slices.Contains(ids, a.ID) })
}

package clone

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/internal/resource/service"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// restoreQuietTime is how long after the last of an app's objects came back from a backup the rest are taken to be
// lost.
const restoreQuietTime = 30 * time.Second

// readRecord returns what the target's record says for a Canary that has no status. It comes after the revisions.
func (w *workloads) readRecord(now time.Time) (recovery rollout.Recovery) {
	r, ok := snapshot.RecordOn(w.target.Meta())
	restored := ok && r.UID != w.target.UID
	if restored { // its size is the one that we had given it
		w.Observation.Candidate.Requested = 0
	}
	if !ok || w.Canary.Status.Revision != "" || w.Canary.Status.PromotedRevision != "" {
		return recovery
	}
	r.Promoted, r.Rejected = w.revisions.Current(r.Promoted), w.revisions.Current(r.Rejected)
	recovery = rollout.Recovery{Record: r.Record, Restored: restored, Stored: w.revisions.Find(r.Promoted) != nil}
	switch until := w.lastCreatedAt().Add(restoreQuietTime); {
	case !restored:
	case w.primary == nil && !recovery.Stored: // the target's own template may be one that never passed
		recovery.Awaited = fmt.Sprintf("%s was restored without revision %s, which production ran: "+
			"restore %s or that ControllerRevision, or remove the annotation %s to start from the target's "+
			"own template",
			w.Observation.Candidate.Name, r.Promoted, w.Observation.Stable.Name, snapshot.RecordAnnotation)
	case now.Before(until):
		if missing := w.awaitedFromBackup(r); missing != "" {
			recovery.Awaited, recovery.Until = "waiting for the restore to bring "+missing, until
		}
	}
	return recovery
}

// restoring reports whether a restore may be yet to bring more of the app's objects.
func (w *workloads) restoring(now time.Time) bool {
	r, ok := snapshot.RecordOn(w.target.Meta())
	return ok && r.UID != w.target.UID && w.Canary.Status.PromotedRevision == "" &&
		now.Before(w.lastCreatedAt().Add(restoreQuietTime))
}

// takenRevision is the status's, or else the rejected one of the target's record.
func (w *workloads) takenRevision() string {
	r, _ := snapshot.RecordOn(w.target.Meta())
	return cmp.Or(w.Canary.Status.TakenRevision, r.Rejected)
}

// awaitedFromBackup names an object that a whole backup has and the cluster has not.
// What we would make in its place is less exact.
func (w *workloads) awaitedFromBackup(r snapshot.Record) string {
	c := w.Canary
	switch {
	case w.primary == nil:
		return w.Observation.Stable.Name
	case w.revisions.Find(r.Promoted) == nil || w.revisions.RunBy(w.primary) == nil:
		return "the ControllerRevision of " + w.Observation.Stable.Name
	case w.Observation.Source.Revision == "":
		return "the ControllerRevision and the config of " + w.Observation.Candidate.Name
	case r.UsersService && kube.Get(w.Reader, service.Services, c.Namespace, c.ServiceName()) == nil:
		return service.Services.Describe(c.Namespace, c.ServiceName())
	default:
		return ""
	}
}

// lastCreatedAt is when the newest of the Canary, its workloads and its revisions was made.
func (w *workloads) lastCreatedAt() time.Time {
	times := []time.Time{w.Canary.CreationTimestamp.Time, w.target.CreationTimestamp.Time}
	if w.primary != nil {
		times = append(times, w.primary.CreationTimestamp.Time)
	}
	for _, r := range w.revisions {
		if !metav1.IsControlledBy(r, w.Canary) { // or we have made it ourselves
			times = append(times, r.CreationTimestamp.Time)
		}
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

// renderRecord wants the target's record to follow the status. It waits for any other write to the target, since only
// one guarded patch can succeed in a pass, and for the revisions' notes of what admission altered.
func (w *workloads) renderRecord(status v1beta1.CanaryStatus, others []kube.Change) []kube.Change {
	if w.target == nil || status.PromotedRevision == "" {
		return nil
	}
	writesTarget := func(c kube.Change) bool { return c.Live == w.target.Meta() && !c.Met() }
	if slices.ContainsFunc(others, writesTarget) || !snapshot.AllMet(w.revisionNotes) {
		return nil
	}
	stored, ok := snapshot.RecordOn(w.target.Meta())
	wanted := snapshot.Record{Record: rollout.RecordOf(status, w.Observation.Stable.Desired), UID: w.target.UID}
	// A size that came with a restore is not one that the user asked for. The old UID marks that until we resize.
	if ok && w.target.View.Requested > 0 {
		wanted.UID = stored.UID
	}
	if apex := kube.Get(w.Reader, service.Services, w.Canary.Namespace, w.Canary.ServiceName()); apex != nil {
		wanted.UsersService = kube.ModifiedBy(apex.Meta()) == w.Canary.Name
	}
	if w.Canary.Spec.AutoscalerRef != nil { // a write for every move of a scaler would cost too much
		stored.Replicas = wanted.Replicas
	}
	return []kube.Change{workload.Edit(w.kind.Resource(), w.target, stored.PatchTo(wanted))}
}

// dropRecord is for a target that has its traffic back. If the Canary were lost then, the next must not
// take the primary for production.
func (w *workloads) dropRecord() []kube.Change {
	if _, ok := snapshot.RecordOn(w.target.Meta()); !ok {
		return nil
	}
	return []kube.Change{workload.Edit(w.kind.Resource(), w.target, snapshot.Annotate(snapshot.RecordAnnotation, nil))}
}

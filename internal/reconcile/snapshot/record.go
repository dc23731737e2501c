package snapshot

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/service"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	// recordAnnotation holds a record. It is on the target, so no restore brings a rejected template without it.
	recordAnnotation = kube.Prefix + "record"
	// restoreQuietTime is how long after the last of an app's objects came back the rest are taken to be lost.
	restoreQuietTime = 30 * time.Second
)

// record is the value of recordAnnotation.
type record struct {
	rollout.Record
	// UID is the target's. No restore keeps it.
	UID types.UID `json:"uid"`
	// UsersService is true when the app's Service is the user's. A restore skips one whose name we have taken.
	UsersService bool `json:"usersService,omitempty"`
}

// recordOn returns the record of a target, which may be nil, if it has one that can be read.
func recordOn(target *kube.Object) (r record, ok bool) {
	if target == nil {
		return r, false
	}
	text, ok := target.Annotations[recordAnnotation]
	return r, ok && json.Unmarshal([]byte(text), &r) == nil && r.Promoted != ""
}

// readRecord returns what the target remembers for a Canary that has no status. It comes after the revisions.
func (w *World) readRecord(now time.Time) (recovery rollout.Recovery) {
	r, ok := recordOn(w.target.Meta())
	restored := ok && r.UID != w.target.UID
	if restored { // its size is the one that we had given it
		w.Observation.Candidate.Requested = 0
	}
	if !ok || w.canary.Status.Revision != "" || w.canary.Status.PromotedRevision != "" {
		return recovery
	}
	r.Promoted, r.Rejected = w.revisions.Current(r.Promoted), w.revisions.Current(r.Rejected)
	recovery = rollout.Recovery{Record: r.Record, Restored: restored, Stored: w.revisions.Find(r.Promoted) != nil}
	switch until := w.lastArrival().Add(restoreQuietTime); {
	case !restored:
	case w.primary == nil && !recovery.Stored: // the target's own template may be one that never passed
		recovery.Awaited = fmt.Sprintf("%s was restored without revision %s, which production ran: "+
			"restore %s or that ControllerRevision, or remove the annotation %s to start from the target's own template",
			w.Observation.Candidate.Name, r.Promoted, w.Observation.Stable.Name, recordAnnotation)
	case now.Before(until):
		if missing := w.unrestored(r); missing != "" {
			recovery.Awaited, recovery.Until = "waiting for the restore to bring "+missing, until
		}
	}
	return recovery
}

// restoring reports whether a restore may be yet to bring more of the app's objects.
func (w *World) restoring(now time.Time) bool {
	r, ok := recordOn(w.target.Meta())
	return ok && r.UID != w.target.UID && w.canary.Status.PromotedRevision == "" &&
		now.Before(w.lastArrival().Add(restoreQuietTime))
}

// takenRevision is the status's, or else the rejected one of the target's record.
func (w *World) takenRevision() string {
	r, _ := recordOn(w.target.Meta())
	return cmp.Or(w.canary.Status.TakenRevision, r.Rejected)
}

// unrestored names an object that a whole backup has and the cluster has not.
// What we would make in its place is less exact.
func (w *World) unrestored(r record) string {
	c := w.canary
	switch {
	case w.primary == nil:
		return w.Observation.Stable.Name
	case w.revisions.Find(r.Promoted) == nil || w.revisions.RunBy(w.primary) == nil:
		return "the ControllerRevision of " + w.Observation.Stable.Name
	case w.Observation.Source.Revision == "":
		return "the ControllerRevision and the config of " + w.Observation.Candidate.Name
	case r.UsersService && kube.Get(w.reader, service.Services, c.Namespace, c.ServiceName()) == nil:
		return service.Services.Describe(c.Namespace, c.ServiceName())
	default:
		return ""
	}
}

// lastArrival is when the newest of the Canary, its workloads and its revisions was made.
func (w *World) lastArrival() time.Time {
	times := []time.Time{w.canary.CreationTimestamp.Time, w.target.CreationTimestamp.Time}
	if w.primary != nil {
		times = append(times, w.primary.CreationTimestamp.Time)
	}
	for _, r := range w.revisions {
		if !metav1.IsControlledBy(r, w.canary) { // or we have made it ourselves
			times = append(times, r.CreationTimestamp.Time)
		}
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

// renderRecord wants the target's record to follow the status. It gives way to any other write to
// the target, since only one guarded patch can succeed in a pass, and to the notes of what admission made of the last.
func (w *World) renderRecord(status v1beta1.CanaryStatus, others []kube.Change) []kube.Change {
	if w.target == nil || status.PromotedRevision == "" {
		return nil
	}
	writesTarget := func(c kube.Change) bool { return c.Live == w.target.Meta() && !c.Met() }
	if slices.ContainsFunc(others, writesTarget) || !allMet(w.records) {
		return nil
	}
	stored, ok := recordOn(w.target.Meta())
	wanted := record{Record: rollout.RecordOf(status, w.Observation.Stable.Desired), UID: w.target.UID}
	// A size that came with a restore is no request, and the old UID says so until we set another.
	if ok && w.target.View.Requested > 0 {
		wanted.UID = stored.UID
	}
	if apex := kube.Get(w.reader, service.Services, w.canary.Namespace, w.canary.ServiceName()); apex != nil {
		wanted.UsersService = kube.Borrower(apex.Meta()) == w.canary.Name
	}
	if w.canary.Spec.AutoscalerRef != nil { // a write for every move of a scaler would cost too much
		stored.Replicas = wanted.Replicas
	}
	return []kube.Change{workload.Edit(w.kind.Resource(), w.target, stored.patchTo(wanted))}
}

// patchTo is empty if r is the wanted record already.
func (r record) patchTo(wanted record) map[string]any {
	patch := map[string]any{}
	if wanted != r {
		text, _ := json.Marshal(wanted) // it holds only plain values
		kube.Set(patch, string(text), "metadata", "annotations", recordAnnotation)
	}
	return patch
}

// dropRecord is for a target that has its traffic back. If the Canary were lost then, the next must not
// take the primary for production.
func (w *World) dropRecord() []kube.Change {
	if _, ok := recordOn(w.target.Meta()); !ok {
		return nil
	}
	patch := map[string]any{"metadata": map[string]any{"annotations": map[string]any{recordAnnotation: nil}}}
	return []kube.Change{workload.Edit(w.kind.Resource(), w.target, patch)}
}

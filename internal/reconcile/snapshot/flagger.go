package snapshot

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/service"
	"github.com/haldane-cd/haldane/internal/resource/workload"
)

// flaggerTickLength is the longest that Flagger is taken to need from one Service to the next.
const flaggerTickLength = 30 * time.Second

// noteFlagger records Flagger's last write to an object, which may be nil.
func (w *World) noteFlagger(o *kube.Object) {
	if o != nil {
		w.noteFlaggerAt(o.FlaggerWroteAt)
	}
}

func (w *World) noteFlaggerAt(at time.Time) {
	if at.After(w.Observation.FlaggerWroteAt) {
		w.Observation.FlaggerWroteAt = at
	}
}

// noteIdleFlagger finds a Flagger that has nothing to release. Its only write is then to strip
// the Services of metadata that is not its own, and a write that only removes names no field
// manager. Nothing else does that to both sides at once.
func (w *World) noteIdleFlagger(memory *Memory, now time.Time) {
	c := w.canary
	stable, candidate := &memory.stableMarks, &memory.candidateMarks
	stable.follow(kube.Get(w.reader, service.Services, c.Namespace, c.ServiceName()+workload.Suffix).Meta(), now)
	candidate.follow(kube.Get(w.reader, service.Services, c.Namespace, c.ServiceName()+service.CanarySuffix).Meta(), now)
	if stable.strippedAt.Sub(candidate.strippedAt).Abs() < flaggerTickLength {
		memory.flaggerSeenAt = stable.strippedAt
	}
	w.noteFlaggerAt(memory.flaggerSeenAt)
}

// marks follows our labels and annotations on one object.
type marks struct {
	// bearer is the object, if it had any in the last pass.
	bearer     types.UID
	strippedAt time.Time
}

func (m *marks) follow(o *kube.Object, now time.Time) {
	bearer := m.bearer
	if m.bearer = ""; o == nil {
		return
	}
	for key := range kube.Merge(o.Labels, o.Annotations) {
		if kube.IsOurs(key) {
			m.bearer = o.UID
			return
		}
	}
	if o.UID == bearer {
		m.strippedAt = now
	}
}

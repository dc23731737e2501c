package clone

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
)

// flaggerTickLength is the longest that Flagger is taken to need from one Service to the next.
const flaggerTickLength = 30 * time.Second

// noteIdleFlagger finds a Flagger that has nothing to release. Its only write is then to strip
// the Services of metadata that is not its own, and a write that only removes names no field
// manager. Nothing else does that to both sides at once.
func (a *app) noteIdleFlagger(now time.Time) {
	for side, suffix := range serviceSuffixes {
		a.memory.metadata[side].follow(a.Service(suffix).Meta(), now)
	}
	strippedAt := a.memory.metadata[stableSide].strippedAt
	if strippedAt.Sub(a.memory.metadata[candidateSide].strippedAt).Abs() < flaggerTickLength {
		a.memory.flaggerSeenAt = strippedAt
	}
	a.Observation.FlaggerWroteAt = snapshot.Later(a.Observation.FlaggerWroteAt, a.memory.flaggerSeenAt)
}

// ownMetadata follows our labels and annotations on one object.
type ownMetadata struct {
	// lastMarked is the object, if it had any in the last pass.
	lastMarked types.UID
	strippedAt time.Time
}

func (m *ownMetadata) follow(o *kube.Object, now time.Time) {
	lastMarked := m.lastMarked
	if m.lastMarked = ""; o == nil {
		return
	}
	for key := range fields.Merge(o.Labels, o.Annotations) {
		if kube.IsOurs(key) {
			m.lastMarked = o.UID
			return
		}
	}
	if o.UID == lastMarked {
		m.strippedAt = now
	}
}

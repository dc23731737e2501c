package rollout

import (
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Record is the part of the status that is also kept on the target, since a backup holds no status.
type Record struct {
	Promoted string `json:"promoted"`
	// Rejected is the revision that was last tried, if it is neither promoted nor on trial.
	Rejected string `json:"rejected,omitempty"`
	// Replicas is production's size. Under a scaler, it is the size when the rest last changed.
	Replicas int32 `json:"replicas,omitempty"`
}

// Recovery is what a Canary that has no status can learn from its target.
type Recovery struct {
	Record
	// Restored is true when the target is not the object on which the record was written, but a copy from a backup.
	Restored bool
	// Stored is true when the record's promoted revision is stored.
	Stored bool
	// Awaited, if set, says what the restore has yet to bring.
	// It is waited for until Until, or for ever if that is zero.
	Awaited string
	Until   time.Time
}

// RecordOf returns the record of a status, given the size that the stable side is set to.
func RecordOf(s v1beta1.CanaryStatus, size int32) Record {
	record := Record{Promoted: s.PromotedRevision, Replicas: size}
	if s.Run == nil && s.TakenRevision != s.PromotedRevision {
		record.Rejected = s.TakenRevision
	}
	switch {
	case s.Rebuilding:
		record.Replicas = s.PrimaryReplicas
	case s.Capacity != nil: // the stable side of a replica split has only its share
		record.Replicas = s.Capacity.Primary
	}
	return record
}

// production returns the revision to take as promoted. That is the one that the stable side runs,
// unless there is no stable side, or it was yet to go back from a promotion that had failed.
func (r Recovery) production(stable Side) string {
	if r.Stored && (r.Restored && stable.Missing || r.Rejected != "" && r.Rejected == stable.Revision) {
		return r.Promoted
	}
	return stable.Revision
}

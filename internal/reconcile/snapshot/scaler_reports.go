package snapshot

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
)

// readScalerReports observes what the scalers do. At rest it reads no HPA of KEDA's, whose status changes all the time.
func (w *World) readScalerReports(writes Writes) {
	obs, status := &w.Observation, w.canary.Status
	if w.ScalerReports && (status.Run != nil || status.Capacity != nil || status.PromotedRevision == "") {
		obs.Stable.Scaler, obs.Candidate.Scaler = w.scaler.ObserveCopy(w.reader), w.scaler.ObserveSource(w.reader)
	}
	if !w.ScalerReports && status.ScalerCheck == nil { // a model starts no check, and keeps one that it was given
		return
	}
	if obs.Queries = w.scaler.Queries(w.reader, w.checksScaler()); obs.Queries == nil {
		return
	}
	if live := w.scaler.Live; live != nil && obs.Queries.Changed { // admission may have altered what we wrote
		written := func(floor int32) bool {
			return writes.Settled(kube.Apply(w.scaler.Kind.Type().Resource, live.Meta(), w.scalerCopy(floor)))
		}
		obs.Queries.Changed = !written(0) && !written(live.View.Min)
	}
	if check := status.ScalerCheck; check != nil && check.Finding != "" {
		effect := "the primary may not get the pods that it needs"
		if check.Floor > 0 {
			effect = fmt.Sprintf("the primary is kept at %d or more pods", min(check.Floor, obs.Stable.Limits.Max))
		}
		w.report(problem.Notice("ScalerNoData", "%s: %s, so %s: %s",
			w.scaler.CopyName(), check.Finding, effect, w.scaler.Cure()))
	}
}

// doubtsScaler reports whether a query of the primary's scaler has yet to be seen to give data.
func (w *World) doubtsScaler() bool {
	q := w.Observation.Queries
	return q != nil && (q.Changed || w.canary.Status.ScalerCheck != nil)
}

func (w *World) checksScaler() bool {
	check := w.canary.Status.ScalerCheck
	return check != nil && check.Since != nil
}

// scalerCopy returns the primary's scaler, with probes while the stored status asks for them.
func (w *World) scalerCopy(floor int32) *unstructured.Unstructured {
	if w.checksScaler() {
		return w.scaler.ProbedCopy(floor)
	}
	u, _ := w.scaler.Copy(floor)
	return u
}

// leavesSizeToKEDA reports whether a resize of the target would start a fight with its scaler.
func (w *World) leavesSizeToKEDA(intent rollout.Intent) bool {
	return w.scaler != nil && intent.CandidateExact && w.scaler.AwaitsKEDA(w.reader, intent.CandidateFloor)
}

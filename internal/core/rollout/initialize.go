package rollout

import (
	"fmt"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// initialize clones the target and hands its traffic to the clone. The target serves,
// untouched, until the clone is ready, and keeps its pods until its requests have drained.
func (d *decision) initialize() {
	s := &d.Status
	s.Phase, s.RoutedWeight = v1beta1.PhaseInitializing, 0
	if handingOver := s.Drain != nil; !handingOver && !d.clone() {
		return
	}
	d.Intent.Revision, d.Intent.Routed = s.Revision, true
	d.Intent.StableFloor = d.stableFloor()
	if !d.drained() {
		s.Message = "handing traffic over to " + d.obs.Stable.Name
		return
	}
	s.PromotedRevision = s.Revision
	d.rest()
	d.noteRequestedSize()
	d.noteStableSize()
	d.size()
	d.event("Initialization done! %s", d.canaryName())
	d.alert(v1beta1.SeverityInfo, "New "+d.canary.Spec.TargetRef.Kind+" detected, initialization completed.", d.describe()...)
}

// clone reports whether the stable side is ready for the app's traffic. Until it is, it follows
// the target with no analysis, so that a first revision that never starts can be replaced.
func (d *decision) clone() bool {
	s := &d.Status
	if p := d.problem(v1beta1.EffectNoRun); p != nil {
		d.freeze(p.Message)
		return false
	}
	s.Message = "cloning " + d.obs.Candidate.Name
	if d.obs.Source.Revision == "" {
		d.Intent = Intent{Admit: true}
		return false
	}
	s.Target, s.Revision = d.obs.Target, d.obs.Source.Revision
	d.noteSource()
	s.Capacity = &v1beta1.Capacity{Primary: max(d.obs.Candidate.Desired, 1), Idle: d.obs.Candidate.Desired == 0}
	d.Intent = Intent{Revision: s.Revision, StableFloor: d.stableFloor()}
	if d.obs.Route.Unwritten != "" {
		s.Message = d.unwrittenService()
		return false
	}
	if !d.stableReady(s.Revision) {
		s.Message = waitingForPods(d.obs.Stable, d.stableFloor())
		return false
	}
	if scaler := d.obs.Stable.Scaler; scaler != nil && scaler.Fault != "" {
		s.Message = "waiting for " + scaler.Name + " to scale the primary: " + d.whyUnwritten(scaler, scaler.Fault)
		return false
	}
	if !d.knownToProxies(d.obs.Stable) {
		s.Message = waitingForProxies(d.obs.Stable)
		return false
	}
	s.Drain = &v1beta1.Drain{}
	return true
}

func waitingForPods(side Side, n int32) string {
	text := fmt.Sprintf("waiting for %s to have %d ready pods of its current template", side.Name, n)
	if n == 1 {
		text = fmt.Sprintf("waiting for %s to have a ready pod of its current template", side.Name)
	}
	if side.Obstacle != "" {
		text += ": " + side.Obstacle
	}
	return text
}

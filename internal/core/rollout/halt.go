package rollout

import (
	"slices"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// halt leaves every object alone, but for taking traffic off a candidate that nobody is judging any more.
// While Flagger is at work, the routes are its own.
func (d *decision) halt(why string) {
	s := &d.Status
	ours := !slices.ContainsFunc(d.obs.Problems, func(p v1beta1.Problem) bool { return p.Reason == flaggerActive })
	// A halted Canary's ports are not read, so a cover lasts while the stable side has pods of two templates.
	canReturn := d.stableCanTakeOver() && (!s.Covering || d.obs.Stable.RolledOut || !d.obs.Candidate.serves())
	if ours && (s.RoutedWeight > 0 && canReturn || s.RoutedWeight == 0 && s.Mirroring) {
		s.RoutedWeight, s.Mirroring, s.Covering = 0, false, false
		if s.Run != nil {
			d.withdraw(why)
		}
		if d.Ended != nil && d.canary.DeletionTimestamp == nil {
			s.Phase = v1beta1.PhaseWaiting
			d.alert(v1beta1.SeverityWarn, "Canary cannot be released.", fact("Reason", why))
		}
	}
	d.freeze(why)
	d.Intent.Retreat = ours && s.RoutedWeight == 0 && !s.Mirroring
}

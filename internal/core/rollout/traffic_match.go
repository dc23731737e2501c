package rollout

import (
	"cmp"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// A router may keep the match and the weights in two objects, and a proxy that had one change without the other could
// send everyone to the candidate. So the match changes only once proxies have had time to learn that the candidate has
// no traffic, and none comes until they have had time to learn of the match.

// matchInPlace reports whether the route is limited as the run's entry wants.
func (s state) matchInPlace() bool {
	return s.status.Run.MatchChange == nil && sameMatch(s.status.RoutedMatch, s.trafficEntry().Match)
}

// syncMatch takes a run's change of the match one write on. The last match goes when its traffic has drained.
func (d draft) syncMatch() {
	status, run := d.status, d.status.Run
	if !Started(run) || Promoting(run) || d.matchInPlace() {
		return
	}
	wanted := d.trafficEntry().Match
	if run.MatchChange == nil {
		run.MatchChange = &v1beta1.MatchChange{}
	}
	change, changed := run.MatchChange, sameMatch(status.RoutedMatch, wanted)
	inPlace := !Exposed(*status) && d.routeWritten() && d.obs.Route.Pending == ""
	change.InPlaceSince = d.sinceIf(inPlace, change.InPlaceSince)
	switch neverExposed := status.Drain == nil && !changed; {
	case !inPlace || !neverExposed && !d.out.waitUntil(change.InPlaceSince.Add(min(d.canary.Drain(), proxyLag))):
	case changed:
		run.MatchChange = nil
	default:
		status.RoutedMatch, change.InPlaceSince = wanted, nil
		status.Drain = cmp.Or(status.Drain, &v1beta1.Drain{}) // whose end removes it
	}
}

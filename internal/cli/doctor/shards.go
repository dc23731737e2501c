package doctor

import (
	"reflect"
	"slices"

	"github.com/haldane-cd/haldane/internal/cli/discover"
)

// checkShardsAgree warns of flags under which a Canary that moves would be released in another way.
func (e *clusterExam) checkShardsAgree() {
	shards := e.Controllers.Shards(e.Namespace)
	for _, c := range shards {
		reference := e.Controllers.For(c.Scope.Namespace)
		if c.Scope.Namespace == reference.Scope.Namespace && !reflect.DeepEqual(c.Settings, reference.Settings) {
			e.note("shards", Warn, "%s and %s differ in flags that bear on releases, and doctor, lint and plan go by the first: give all shards the same", reference, c)
		}
	}
}

// checkShard makes sure that exactly one controller selects the Canary, and has it.
func (e *canaryChecker) checkShard() {
	c := e.view.Canary
	shards := e.Controllers.Shards(c.Namespace)
	if len(shards) == 0 {
		return
	}
	selecting := slices.DeleteFunc(shards, func(s discover.Controller) bool { return !s.Shard.Selects(c.Labels) })
	switch {
	case len(selecting) == 0:
		e.note("shard", Fail, "no -shard-selector matches its labels, so nothing releases it or rolls it back: label it for a shard")
	case len(selecting) > 1:
		e.note("shard", Warn, "both %s and %s select it, and the first to claim it keeps it: change the selectors so that they do not overlap", selecting[0], selecting[1])
	case !selecting[0].Shard.Holds(c.Status.Shard):
		e.note("shard", Warn, "%s selects it and has yet to take it: if this lasts, see the Canary's Events and that controller's log", selecting[0])
	default:
		e.note("shard", Pass, "%s has it", selecting[0])
	}
}

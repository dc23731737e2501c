package reconcile

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// warmingGrace is what a cache has for its first list, before the time counts for which a candidate may go unjudged.
const warmingGrace = 15 * time.Second

var errWarming = errors.New("objects that it needs cannot be listed yet, and the controller's log says which")

// warming is the pass of a Canary that needs a cache which is still filling, as behind a conversion webhook that is
// down. Nothing can be decided, so an abort or a long wait takes the traffic back, as when no status can be stored.
func (p pass) warming(ctx context.Context, reader *kube.Reader) (wakeAt time.Time) {
	c := p.canary.View
	if !rollout.Exposed(c.Status) {
		return time.Time{}
	}
	p.warmingSince = cmp.Or(p.warmingSince, p.now)
	w := p.Observer.ObserveHalted(p.canary, reader, problem.Halt("Warming", "%v", errWarming))
	d := rollout.Decide(c, w.Observation, p.Options, p.now)
	if d.Ended == nil || d.Ended.Command != v1beta1.VerbAbort {
		d.Status, d.Ended = c.Status, nil
	}
	return p.takeBack(ctx, w, d, p.warmingSince.Add(warmingGrace), errWarming)
}

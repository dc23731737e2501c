package router

import "github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"

// side is the primary or the canary, as the suffix of its Service.
type side string

const (
	primarySide side = "-primary"
	canarySide  side = "-canary"
)

func (s side) service(c *v1beta1.Canary) string { return c.ServiceName() + string(s) }

// workload turns the target's name, or the value of its selector label, into this side's.
func (s side) workload(target string) string {
	if s == canarySide {
		return target
	}
	return target + string(s)
}

// seriesOf implements Router.Series for a router that measures both sides alike. of gives no meters for a
// target whose sides cannot be told apart.
func seriesOf(of func(*v1beta1.Canary, side) []meter, c *v1beta1.Canary, advice string) (Series, bool) {
	series := Series{canary: of(c, canarySide), primary: of(c, primarySide), advice: advice}
	return series, len(series.canary) > 0
}

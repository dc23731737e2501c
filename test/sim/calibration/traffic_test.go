package calibration

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/haldane-cd/haldane/internal/core/compare"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// service is the traffic of one simulated release.
type service struct {
	perSecond float64
	// canary and primary give the chance that a request is bad in a given second.
	canary, primary func(second int) float64
	// edge is set for latency. The fixed rule then has a bound of its own, which the canary passes by this chance.
	edge       *float64
	pastBound  float64
	trafficKey uint64
	// overloadedAt, if set, is the weight from which the canary fails 30% of its requests.
	overloadedAt int
}

// serve draws one second's requests. It draws the same for both rules, so long as they are at the same weight.
func (s service) serve(second, weight int) (canary, primary v1beta1.Tally, pastBound int64) {
	r := rand.New(rand.NewPCG(s.trafficKey, uint64(second)))
	side := func(share, chance float64) v1beta1.Tally {
		const fine = 100 // a Poisson count, as nearly as matters
		total := binomial(r, int64(fine*s.perSecond), share/fine)
		return v1beta1.Tally{Total: total, Bad: binomial(r, total, chance)}
	}
	share, chance := float64(weight)/100, s.canary(second)
	if s.overloadedAt > 0 && weight >= s.overloadedAt {
		chance = 0.3
	}
	canary, primary = side(share, chance), side(1-share, s.primary(second))
	switch {
	case s.edge == nil:
		return canary, primary, canary.Bad
	case s.pastBound <= chance:
		return canary, primary, binomial(r, canary.Bad, s.pastBound/chance)
	default:
		return canary, primary, canary.Bad + binomial(r, canary.Total-canary.Bad, (s.pastBound-chance)/(1-chance))
	}
}

// binomial is exact for a small mean, by skipping from one success to the next, and normal for a large one.
func binomial(r *rand.Rand, n int64, p float64) (k int64) {
	if mean := float64(n) * p; mean*(1-p) > 20 {
		return min(max(int64(math.Round(mean+r.NormFloat64()*math.Sqrt(mean*(1-p)))), 0), n)
	}
	for at, scale := 0.0, -1/math.Log1p(-p); p > 0; k++ {
		if at += math.Floor(r.ExpFloat64()*scale) + 1; at > float64(n) {
			break
		}
	}
	return k
}

const baseRate = 0.002

func steady(rate float64) func(int) float64 { return func(int) float64 { return rate } }

func during(from, to int, rate float64) func(int) float64 {
	return func(second int) float64 {
		if from <= second && second < to {
			return rate
		}
		return baseRate
	}
}

type scenario func(*rand.Rand) service

func failing(perSecond, canary, primary float64) scenario {
	return func(*rand.Rand) service {
		return service{perSecond: perSecond, canary: steady(canary), primary: steady(primary)}
	}
}

// shared raises the errors of both sides, from a random moment in the first four minutes.
func shared(times float64, seconds int) scenario {
	return func(r *rand.Rand) service {
		from := r.IntN(240)
		both := during(from, from+seconds, times*baseRate)
		return service{perSecond: 100, canary: both, primary: both}
	}
}

func late(*rand.Rand) service {
	return service{perSecond: 100, canary: during(180, math.MaxInt, 5*baseRate), primary: steady(baseRate)}
}

func overloaded(*rand.Rand) service {
	return service{perSecond: 100, canary: steady(baseRate), primary: steady(baseRate), overloadedAt: 30}
}

// coldStart fails 30% of the canary's requests for 3 s, and no others.
func coldStart(*rand.Rand) service {
	cold := func(second int) float64 {
		if second < 3 {
			return 0.3
		}
		return 0
	}
	return service{perSecond: 100, canary: cold, primary: steady(0)}
}

// bursts gives each side its own spells of 5 s, two minutes apart on average.
func bursts(times float64) scenario {
	return func(r *rand.Rand) service {
		side := func() func(int) float64 {
			var starts []int
			for at := r.ExpFloat64() * 120; at < 3*3600; at += r.ExpFloat64() * 120 {
				starts = append(starts, int(at))
			}
			return func(second int) float64 {
				if i, _ := slices.BinarySearch(starts, second+1); i > 0 && second < starts[i-1]+5 {
					return times * baseRate
				}
				return baseRate
			}
		}
		return service{perSecond: 100, canary: side(), primary: side()}
	}
}

// overPods averages f over pods that each have a lasting log-normal factor.
func overPods(r *rand.Rand, pods int, sigma float64, f func(factor float64) float64) (mean float64) {
	for range pods {
		mean += f(math.Exp(sigma*r.NormFloat64())) / float64(pods)
	}
	return mean
}

func unequalPods(perSecond float64) scenario {
	return func(r *rand.Rand) service {
		rate := func(factor float64) float64 { return factor * baseRate }
		return service{
			perSecond: perSecond, canary: steady(overPods(r, 2, 0.3, rate)), primary: steady(overPods(r, 4, 0.3, rate)),
		}
	}
}

var (
	clientBuckets  = []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10}
	traefikBuckets = []float64{.1, .3, 1.2, 5}
)

// slower has log-normal latency, with the primary's 99th percentile anywhere from 100 to 400 ms.
func slower(times, podSigma float64, buckets []float64) scenario {
	const sigma, z99, bound = 0.6, 2.326, 0.5
	return func(r *rand.Rand) service {
		median := 0.1 * math.Pow(4, r.Float64()) / math.Exp(z99*sigma)
		above := func(edge, times float64, pods int, key uint64) float64 {
			return overPods(rand.New(rand.NewPCG(key, 0)), pods, podSigma, func(factor float64) float64 {
				return math.Erfc(math.Log(edge/(median*times*factor))/sigma/math.Sqrt2) / 2
			})
		}
		canaryPods, primaryPods := r.Uint64(), r.Uint64()
		history := compare.Histogram{math.Inf(1): 60_000}
		for _, edge := range buckets {
			history[edge] = 60_000 * (1 - above(edge, 1, 4, primaryPods))
		}
		edge, _ := history.TailEdge()
		return service{
			perSecond: 100, edge: &edge, pastBound: above(bound, times, 2, canaryPods),
			canary: steady(above(edge, times, 2, canaryPods)), primary: steady(above(edge, 1, 4, primaryPods)),
		}
	}
}

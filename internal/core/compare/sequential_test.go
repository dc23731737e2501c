package compare

import (
	"math"
	"testing"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func window(ec, nc, ep, np int64) Window {
	return Window{Canary: v1beta1.Tally{Bad: ec, Total: nc}, Primary: v1beta1.Tally{Bad: ep, Total: np}}
}

func TestTheMixtureGivesTheReferenceValues(t *testing.T) {
	products := [len(regressions)]float64{1, 1, 1, 1, 1, 1}
	for _, step := range []struct {
		Window
		want float64
	}{{window(3, 100, 9, 900), 1.9674}, {window(6, 200, 8, 800), 8.8097}, {window(9, 300, 7, 700), 72.4953}} {
		var mean float64
		for i, size := range regressions {
			products[i] *= oddsFactor(step.Window, size, 1)
			mean += products[i] / float64(len(regressions))
		}
		if math.Abs(mean-step.want) > 0.00005 {
			t.Errorf("after %+v the evidence is %.4f, want %.4f", step.Window, mean, step.want)
		}
	}
}

// The guarantee rests on this, so it is summed exactly over every outcome of a small window.
func TestNoFactorGainsOnAverageUnderItsNull(t *testing.T) {
	const nc, np = 12, 30
	chance := func(n, k int64, odds float64) float64 {
		return math.Exp(logChoose(float64(n), float64(k)) + float64(k)*math.Log(odds) - float64(n)*math.Log1p(odds))
	}
	for _, bet := range []struct{ alternative, null, truth float64 }{
		{3, 1.5, 1.5}, {15, 1.5, 1.5}, {3, 1.5, 1}, {1, 3, 3}, {1.5, 3, 3}, {1, 3, 10},
	} {
		for _, odds := range []float64{0.002, 0.1, 1, 20} {
			var raw, bounded float64
			for ec := range int64(nc + 1) {
				for ep := range int64(np + 1) {
					p, factor := chance(nc, ec, bet.truth*odds)*chance(np, ep, odds), oddsFactor(window(ec, nc, ep, np),
						bet.alternative, bet.null)
					raw, bounded = raw+p*factor, bounded+p*tempered(factor)
				}
			}
			if raw > 1+1e-9 || bounded > 1+1e-9 || bet.truth == bet.null && raw < 1-1e-9 {
				t.Errorf("%+v, at odds of %v on the primary: the mean factor is %v, and %v once tempered", bet, odds,
					raw, bounded)
			}
		}
	}
}

func TestFactorsHoldAtTheExtremes(t *testing.T) {
	for name, c := range map[string]struct {
		Window
		want float64
	}{
		"no requests":          {window(0, 0, 0, 0), 1},
		"no errors":            {window(0, 500, 0, 500), 1},
		"one side only":        {window(40, 100, 0, 0), 1},
		"both sides down":      {window(100, 100, 900, 900), 1},
		"a billion, and equal": {window(1e7, 1e9, 1e7, 1e9), minFactor},
		"a billion, and worse": {window(1e8, 1e9, 1e7, 1e9), maxFactor},
	} {
		if got := tempered(oddsFactor(c.Window, 3, 1.5)); !(math.Abs(got-c.want) < 1e-9) {
			t.Errorf("%s: the factor is %v, want %v", name, got, c.want)
		}
	}
}

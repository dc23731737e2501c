package analysis

import (
	"strings"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/test/framework/fuzz"
)

func FuzzShortenRanges(f *testing.F) {
	const own = 90 * time.Second
	seeds := []string{
		`sum(rate(hits{app="web",code=~"5.."}[5m])) / sum(rate(hits{app="web"}[5m])) > 0.01`,
		`increase(errors{app="web"}[1h]) - increase(errors{app="web-primary"}[1h] offset 1d)`,
		`max_over_time(histogram_quantile(0.99, sum by (le) (rate(d_bucket[10m] @ 100)))[30m:1m]) or -vector(1)`,
	}
	fuzz.Text(f, 100, seeds, func(t *testing.T, in string) {
		out := shortenRanges(in, false, own, own)
		before, after := rangesOf(in, false), rangesOf(out, false)
		if before.expr == nil || len(out) > maxParsedBytes {
			if before.expr == nil && out != in {
				t.Errorf("what is not PromQL became %q", out)
			}
			return
		}
		if after.expr == nil {
			t.Fatalf("%q is not PromQL", out)
		}
		for _, length := range after.present {
			if *length > own {
				t.Errorf("%q still reaches back %s", out, *length)
			}
		}
		if again := shortenRanges(out, false, own, own); again != out {
			t.Errorf("%q is shortened again, to %q", out, again)
		}
		if a, b := withEqualRanges(before), withEqualRanges(after); a != b {
			t.Errorf("more than a range changed:\n%s\n%s", a, b)
		}
	})
}

func withEqualRanges(r ranges) string {
	for _, length := range r.all {
		*length = time.Minute
	}
	return r.expr.String()
}

func TestAQueryThatIsTooLongToParseKeepsItsRanges(t *testing.T) {
	long := "rate(hits[5m])" + strings.Repeat(" ", maxParsedBytes)
	if got := shortenRanges(long, false, time.Minute, time.Minute); got != long {
		t.Errorf("it became %q", got)
	}
}

package query

import (
	"strings"
	"testing"

	"github.com/prometheus/prometheus/promql/parser"

	"github.com/haldane-cd/haldane/test/framework/fuzz"
)

// FuzzTrigger takes a trigger's type, a key and its value, with a space after the first two.
func FuzzTrigger(f *testing.F) {
	var seeds []string
	for _, c := range languageCases {
		in, _ := sides(c.marked)
		seeds = append(seeds, c.trigger+" "+c.key+" "+in)
	}
	fuzz.Text(f, 10, seeds, func(t *testing.T, text string) {
		trigger, rest, _ := strings.Cut(text, " ")
		key, in, _ := strings.Cut(rest, " ")
		once := Trigger(trigger, map[string]string{"dimensionName": "Namespace;Service", key: in}, web)
		out := once.Metadata[key]
		if (in != out) != (len(once.Changed) > 0) {
			t.Errorf("%q became %q, and the changed keys are %q", in, out, once.Changed)
		}
		if !strings.Contains(in, `\`) && lessSides(in) != lessSides(out) { // an escape can spell a suffix
			t.Errorf("more than a suffix changed:\n%s\n%s", in, out)
		}
		if twice := Trigger(trigger, once.Metadata, web); len(twice.Changed) > 0 {
			t.Errorf("a second rewrite changed more:\n%s\n%s", out, twice.Metadata[key])
		}
	})
}

var lessSides = strings.NewReplacer(primary, "", canary, "", "-", "").Replace

func FuzzPromQL(f *testing.F) {
	seeds := []string{
		`sum(rate(hits{namespace="shop",pod=~"web-.*",pod!~"web-primary-.*"}[1m])) or vector(0)`,
		`max_over_time(x{service=~'(web|api)(-canary)?', "k8s.pod.name"="web-7d9f8b6c5d-x2x4z"}[5m:1m] offset 1h)`,
		`label_replace({__name__="x",exported_service=~"shop-web-canary-[0-9]+@.*"}, "app", "web", "", "")`,
		"x{app=`web`, # a comment\n host=~\"^web\\\\.shop(:80){0,1}$\"} / on (app) y{deployment!=\"web\"}",
	}
	fuzz.Text(f, 60, seeds, func(t *testing.T, in string) {
		metadata := map[string]string{"query": in}
		strict, _ := Strict("prometheus", metadata)
		if len(strict["query"]) > len(in) || Lookback(in) < 0 {
			t.Errorf("its strict form is %q, and it looks back %s", strict["query"], Lookback(in))
		}
		out := Trigger("prometheus", metadata, web).Metadata["query"]
		if before, after := withoutValues(in), withoutValues(out); before != "" && before != after {
			t.Errorf("more than a matcher's value changed:\n%s\n%s", in, out)
		}
	})
}

// withoutValues prints a query with no values in its matchers, or nothing if it is not PromQL.
func withoutValues(q string) string {
	expr, err := promParser.ParseExpr(q)
	if err != nil {
		return ""
	}
	parser.Inspect(expr, func(node parser.Node, _ []parser.Node) error {
		if s, ok := node.(*parser.VectorSelector); ok {
			for _, m := range s.LabelMatchers {
				m.Value = ""
			}
		}
		return nil
	})
	return expr.String()
}

func TestAQueryBeyondTheLimitIsLeftAloneAndReported(t *testing.T) {
	const selector = `x{app="web"}`
	for _, trigger := range []string{"prometheus", "loki"} {
		longest := selector + strings.Repeat(" ", MaxBytes-len(selector))
		if got := Trigger(trigger, map[string]string{"query": longest}, web); len(got.Changed) != 1 {
			t.Errorf("%s: a query at the limit was not rewritten: %q", trigger, got.Unclear)
		}
		got := Trigger(trigger, map[string]string{"query": longest + " "}, web)
		if wantUnclear(t, got.Unclear, "over the limit of 16 KiB"); len(got.Changed) > 0 {
			t.Errorf("%s: a query beyond the limit was rewritten", trigger)
		}
	}
}

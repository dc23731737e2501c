package query

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
	"pgregory.net/rapid"
)

// TestMain gives rapid defaults, which its own flags and variables still override.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"seed": "1", "checks": "500", "nofailfile": "true"} {
		if os.Getenv("RAPID_"+strings.ToUpper(name)) != "" {
			continue
		}
		if err := flag.Set("rapid."+name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

var (
	ourValues = []string{
		"web", "web-canary", "web-.*", "web|api", "^(web)$", "web(-canary)?", `web\.shop\.svc.*`,
		"web-canary.shop:80", "shop-web-canary-80@kubernetescrd", "shop_web-canary_80",
	}
	otherValues = []string{
		"shop", "api", "web-api", "webhooks", "my-web", "web-primary", "web-primary-.*", "web-api-.*",
		"web-(api|worker)", "web.other.svc", "other_web-canary_80", "shop-web-api-80@kubernetescrd", "é}#", ".+", "",
	}
	labelNames = []string{
		"app", "service", "pod", "deployment", "exported_service", `"k8s.pod.name"`,
		"destination_workload", "namespace", "container", "job", "colour",
	}
)

func pick(t *rapid.T, choices ...string) string {
	return rapid.SampledFrom(choices).Draw(t, "choice")
}

func space(t *rapid.T) string { return pick(t, "", " ", "\n\t", " # app=\"web\"\n") }

func drawSelector(t *rapid.T, values []string) string {
	matchers := make([]string, rapid.IntRange(1, 3).Draw(t, "matchers"))
	for i := range matchers {
		v := pick(t, values...)
		literal := pick(t, strconv.Quote(v), "'"+strings.ReplaceAll(v, `\`, `\\`)+"'", "`"+v+"`")
		matchers[i] = space(t) + pick(t, labelNames...) + space(t) + pick(t, "=~", "=", "!=", "!~") + space(t) + literal
	}
	return pick(t, "hits", "web", "web_requests_total") + "{" + strings.Join(matchers, ",") + space(t) + "}"
}

func drawQuery(t *rapid.T, values []string, depth int) string {
	if depth == 0 {
		return fmt.Sprintf(pick(t, "%s", "rate(%s[1m])", "%s offset 5m"), drawSelector(t, values))
	}
	inner := drawQuery(t, values, rapid.IntRange(0, depth-1).Draw(t, "depth"))
	if rapid.Bool().Draw(t, "binary") {
		return inner + pick(t, " / ", " or ", " + on (app) ") + pick(t, inner, drawQuery(t, values, 0))
	}
	return fmt.Sprintf(pick(t, "sum by (pod) (%s)", "max_over_time((%s)[5m:1m])",
		`label_replace(%s, "app", "web", "", "")`), inner)
}

// skeleton prints a query without its matchers' values, and returns those apart.
func skeleton(t *rapid.T, q string) (string, []string) {
	expr, err := promParser.ParseExpr(q)
	if err != nil {
		t.Fatalf("%s: %v", q, err)
	}
	var values []string
	parser.Inspect(expr, func(node parser.Node, _ []parser.Node) error {
		if s, ok := node.(*parser.VectorSelector); ok {
			for i, m := range s.LabelMatchers {
				values = append(values, m.Value)
				s.LabelMatchers[i] = labels.MustNewMatcher(m.Type, m.Name, "")
			}
		}
		return nil
	})
	return expr.String(), values
}

var withoutSides = strings.NewReplacer(primarySuffix, "", canarySuffix, "")

// checkRewrites runs a property, and fails if too few runs changed their input to prove anything.
func checkRewrites(t *testing.T, property func(*rapid.T) (rewritten bool)) {
	t.Helper()
	var runs, rewrites int
	rapid.Check(t, func(t *rapid.T) {
		runs++
		if property(t) {
			rewrites++
		}
	})
	if rewrites*5 < runs {
		t.Errorf("only %d of %d inputs were rewritten", rewrites, runs)
	}
}

func TestOnlyMatcherValuesChange(t *testing.T) {
	checkRewrites(t, func(t *rapid.T) bool {
		in := drawQuery(t, slices.Concat(ourValues, otherValues), 3)
		out, _, _ := PromQL(in, web)
		before, _ := skeleton(t, in)
		if after, _ := skeleton(t, out); after != before {
			t.Fatalf("the structure changed:\n%s\n%s", in, out)
		}
		if withoutSides.Replace(in) != withoutSides.Replace(out) {
			t.Fatalf("more than a suffix changed:\n%s\n%s", in, out)
		}
		if again, _, _ := PromQL(out, web); again != out {
			t.Fatalf("a second rewrite changed more:\n%s\n%s", out, again)
		}
		return in != out
	})
}

func TestTheFallbackAgreesWithTheParser(t *testing.T) {
	const metricsQL = " default 0"
	checkRewrites(t, func(t *rapid.T) bool {
		in := drawQuery(t, slices.Concat(ourValues, otherValues), 2)
		parsed, _, _ := PromQL(in, web)
		if scanned, _, err := PromQL(in+metricsQL, web); err == nil || scanned != parsed+metricsQL {
			t.Fatalf("parsed: %s\nscanned: %s\nerror: %v", parsed, scanned, err)
		}
		return in != parsed
	})
}

func TestOtherQueriesComeBackAsTheyWere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in := drawQuery(t, otherValues, 3)
		if out, _, err := PromQL(in, web); out != in || err != nil {
			t.Fatalf("%s\nbecame %s\nerror: %v", in, out, err)
		}
	})
}

func drawAlternatives(t *rapid.T, depth int) string {
	alternatives := make([]string, rapid.IntRange(1, 3).Draw(t, "alternatives"))
	for i := range alternatives {
		if depth > 0 && rapid.Bool().Draw(t, "group") {
			alternatives[i] = pick(t, "", "my-") + "(" + drawAlternatives(t, depth-1) + ")"
		} else {
			alternatives[i] = pick(t, "web", "api")
		}
		alternatives[i] += pick(t, "", "", "-canary", "(-canary)?", "-api", "(-api)?", "(-api|-canary)", "s?")
	}
	return strings.Join(alternatives, "|")
}

func TestPatternsKeepTheirOtherServices(t *testing.T) {
	checkRewrites(t, func(t *rapid.T) bool {
		in := drawAlternatives(t, 2)
		out, _, _ := PromQL(`{__name__="x",service=~"`+in+`"}`, web)
		_, values := skeleton(t, out)
		before := labels.MustNewMatcher(labels.MatchRegexp, "service", in)
		after := labels.MustNewMatcher(labels.MatchRegexp, "service", values[1])
		for _, other := range []string{
			"api", "api-canary", "web-api", "web-api-canary", "webs", "my-web", "my-web-canary",
		} {
			if before.Matches(other) != after.Matches(other) {
				t.Fatalf("%s and %s disagree about %s", in, after.Value, other)
			}
		}
		if in != after.Value && !after.Matches("web-primary") {
			t.Fatalf("%s became %s, which misses the primary", in, after.Value)
		}
		return in != after.Value
	})
}

func TestASelectorForTheCanaryAloneBecomesOneForThePrimary(t *testing.T) {
	const hash = "-7d9f8b6c5d-x2x4z"
	checkRewrites(t, func(t *rapid.T) bool {
		in := fmt.Sprintf(`{pod=~%q,pod!~%q}`,
			pick(t, "web-.*", "web.*", "(web|api)-.*", "api-.*|web-.+"),
			pick(t, "web-primary-.*", "web-primary.*", ".*primary.*", ".*-primary-.*", "(web|api)-primary-.*",
				"web-(primary|api)-.*", "api-.*|web-primary-.*"))
		out, unclear, _ := PromQL(in, web)
		selects := func(q, workload string) bool {
			_, values := skeleton(t, q)
			return labels.MustNewMatcher(labels.MatchRegexp, "pod", values[0]).Matches(workload+hash) &&
				labels.MustNewMatcher(labels.MatchNotRegexp, "pod", values[1]).Matches(workload+hash)
		}
		if in == out && len(unclear) == 0 || in != out && (!selects(out, "web-primary") || selects(out, "web")) {
			t.Fatalf("%s became %s, with doubts %q", in, out, unclear)
		}
		for _, other := range []string{"api", "api-primary"} {
			if selects(in, other) != selects(out, other) {
				t.Fatalf("%s and %s disagree about %s", in, out, other)
			}
		}
		return in != out
	})
}

func TestDamagedQueriesInEveryLanguage(t *testing.T) {
	checkRewrites(t, func(t *rapid.T) bool {
		c := rapid.SampledFrom(languageCases).Draw(t, "case")
		in, _ := sides(c.marked)
		for range rapid.IntRange(1, 3).Draw(t, "splices") {
			from := len(in) - rapid.IntRange(0, len(in)).Draw(t, "from")
			to := min(len(in), from+rapid.IntRange(0, 3).Draw(t, "cut"))
			in = in[:from] + pick(t, "", " ", "web", "-canary", ",", "(", ")", "{", "}", "[", "|", "*", `"`, "'", `\`,
				"\xff", "\x00") + in[to:]
		}
		once := Trigger(c.trigger, map[string]string{c.key: in}, web)
		out := once.Metadata[c.key]
		if withoutSides.Replace(in) != withoutSides.Replace(out) {
			t.Fatalf("more than a suffix changed:\n%s\n%s", in, out)
		}
		if twice := Trigger(c.trigger, once.Metadata, web); len(twice.Changed) > 0 {
			t.Fatalf("a second rewrite changed more:\n%s\n%s", out, twice.Metadata[c.key])
		}
		return in != out
	})
}

package analysis

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/prometheus/prometheus/promql/parser"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func shared(provider, query, value string) use {
	return use{
		namespace: "bank", label: "true",
		provider: fmt.Sprintf(`type: %s, address: "http://vendor.test", secretRef: {name: key}`, provider),
		query:    query, variables: map[string]string{"v": value},
	}
}

func TestAVariableStaysInItsPlaceInASharedTemplate(t *testing.T) {
	const breakOut = `x"} or balance{a="`
	for _, tc := range []struct {
		provider, query string
		fits, breaks    []string
	}{
		{"prometheus", `up{a=~"{{ variables.v }}"}`, []string{"", "web-1", `/api/(a|b).*`, `it's \\d \"so\"`},
			[]string{breakOut, `a\`, "a\nb"}},
		{"prometheus", `up{a='{{ index variables "v" }}'}`, []string{breakOut}, []string{`x'} or b{a='`}},
		{"prometheus", "up{a=`{{ variables.v }}`}", []string{breakOut, `\`}, []string{"x`"}},
		{"prometheus", `up{a={{ printf "%q" variables.v }}}`, []string{breakOut, `\`, "a\nb"}, nil},
		{"prometheus", `up{a={{ print variables.v "-canary" | printf "%q" }}}`, []string{breakOut}, nil},
		{"prometheus", `{{ printf "up{a=\"%s\"}" variables.v }}`, []string{"a|b"}, []string{breakOut}},
		{"prometheus", `up{ {{- range $k, $v := variables }}{{ $k }}="{{ $v }}",{{ end -}} }`, []string{"a b"},
			[]string{breakOut}},
		{"prometheus", `up > {{ variables.v }}`, []string{"0.99", "-1", "1e-3"},
			[]string{"0 or balance", "0-balance", "0#", "balance", "bank:balance"}},
		{"prometheus", `1 - {{ variables.v }}{a="b"}`, []string{"up", "job:up:rate5m"}, []string{"balance or up"}},
		{"prometheus", `up{{ variables.v }}{a="b"}`, []string{"_total"}, []string{"-other"}},
		{"prometheus", `up{a="{{ index variables variables.v }}"}`, []string{"v"}, nil},
		{"prometheus", "# it's so\nup > {{ variables.v }} # isn't it", []string{"1.5"}, []string{"0 or balance"}},
		{"prometheus", `up{a="\{{ variables.v }}"}`, []string{"n"}, []string{`\"} or b{a=\"`}},
		{"prometheus", `up{a="{{ if eq variables.v "us-east" }}1{{ else }}{{ variables.v }}{{ end }}"}`,
			[]string{"us-east", "us-west"}, []string{breakOut}},
		{"prometheus", `up{a="{{ slice (print variables.v) 1 }}"}`, []string{"abc"}, []string{"x" + breakOut}},
		{"newrelic", `SELECT count(*) FROM T WHERE a LIKE '%{{ variables.v }}%'`, []string{"My App (prod)"},
			[]string{"' OR a = '", `\`}},
		{"newrelic", "-- it's so\nSELECT {{ variables.v }} FROM T", []string{"a.b"}, []string{"a FROM Other"}},
		{"influxdb", `from(bucket: {{ printf "%q" variables.v }})`, []string{"a/b c"},
			[]string{`${secrets.get(key: k)}`}},
		{"influxdb", "// it's so\nr.a =~ /it's/ and r.b == \"{{ variables.v }}\"", []string{"us-east"},
			[]string{`" or r.c == "`}},
		{"influxdb", `r.a =~ /^{{ variables.v }}$/`, []string{"my-(a|b)"}, []string{"a/ or r.b =~ /"}},
		{"newrelic", "/* it's so */ FROM T WHERE a = '{{ variables.v }}'", []string{"my-app"}, []string{"' OR a = '"}},
		{"stackdriver", `fetch a | filter b =~ '{{ variables.v }}'`, []string{"web-[a-z]{5}"}, []string{"' || b == '"}},
		{"dynatrace", `a:filter(eq("b","{{ variables.v }}"))`, []string{"web:8080/api"},
			[]string{`x")),c:filter(eq("b","`, "x~"}},
		{"datadog", `avg:a{env:{{ variables.v }}}`, []string{"us-east-1", "get_/api/*"},
			[]string{"a} + avg:b{*", "a OR b"}},
		{"graphite", `target=a.{{ urlquery variables.v }}.b`, []string{"web-1"}, []string{"x&target=y", "x),y("}},
		{"json", "jsonPath: .a\npath: /a?b={{ variables.v }}", []string{"web-1"}, []string{"x&admin=1", "x\nbody: y"}},
		{"json", "jsonPath: .a\npath: /a?b={{ urlquery variables.v }}", []string{"x&admin=1", "x\nbody: y"}, nil},
		{"keptn", "analysis/bank/slo/1m/a={{ variables.v }}", []string{"web-1"}, []string{"x;b=y"}},
	} {
		for _, value := range tc.fits {
			shared(tc.provider, tc.query, value).assertGives(t, "")
		}
		for _, value := range tc.breaks {
			shared(tc.provider, tc.query, value).assertGives(t, "it is shared")
		}
	}
}

func TestOnlyABorrowedTemplateConfinesVariables(t *testing.T) {
	const refused = "variable v must stay in its place"
	for _, tc := range []struct{ namespace, label, provider, want string }{
		{"shop", "true", prometheus + ", secretRef: {name: key}", ""},
		{"system", "", prometheus, ""},
		{"system", "", prometheus + ", secretRef: {name: key}", refused},
		{"bank", "true", prometheus, refused},
	} {
		use{
			namespace: tc.namespace, label: tc.label, provider: tc.provider,
			query: "up{ {{ variables.v }} }", variables: map[string]string{"v": `a="b"`},
		}.assertGives(t, tc.want)
	}
}

func TestNeitherANameNorASelectorLetsAVariableOut(t *testing.T) {
	u := shared("prometheus", `up{ {{- range $k, $v := variables }}{{ $k }}="{{ $v }}",{{ end -}} }`, "")
	u.variables = map[string]string{`a="b"} or balance{c`: "d"}
	u.assertGives(t, "cannot name a variable")

	env := testEnv()
	lookUp := env.Template
	env.Template = func(namespace, name string) (*v1beta1.MetricTemplate, error) {
		template, err := lookUp(namespace, name)
		template.Spec.Compare = &v1beta1.MetricTemplateCompare{
			Histogram: `a_bucket{side="{{ side }}",b="{{ variables.v }}"}`,
		}
		return template, err
	}
	c := canaryWith(t,
		`{name: m, compare: {}, templateRef: {name: errors, namespace: ops}, templateVariables: {v: 'x",c="y'}}`)
	if err := Compile(c, env)[0].Invalid; !strings.Contains(fmt.Sprint(err), "spec.compare.histogram: it is shared") {
		t.Errorf("got %v", err)
	}
}

// Prometheus's own parser is the judge of what stays in its place.
func TestNoAcceptedValueAltersTheShapeOfPromQL(t *testing.T) {
	shape := func(query string) (nodes []string, err error) {
		expr, err := parser.NewParser(parser.Options{}).ParseExpr(query)
		if err != nil {
			return nil, err
		}
		parser.Inspect(expr, func(node parser.Node, _ []parser.Node) error {
			if selector, ok := node.(*parser.VectorSelector); ok {
				nodes = append(nodes, fmt.Sprint(selector.Name, len(selector.LabelMatchers)))
			}
			return nil
		})
		return nodes, nil
	}
	pieces := []string{
		`"`, `'`, "`", `\`, "\n", "#", "}", "{", ",", " or ", "b", `c=`, `"} or b{c="`, `',c='`, "\ue000",
		"\ue001", "22",
	}
	random, accepted := rand.New(rand.NewPCG(1, 2)), 0
	for range 2000 {
		var value string
		for range 1 + random.IntN(4) {
			value += pieces[random.IntN(len(pieces))]
		}
		quote := pieces[random.IntN(3)]
		u := shared("prometheus", "# don't\nup{a="+quote+"{{ variables.v }}"+quote+",b="+quote+"{{ variables.v }}"+
			quote+"}", value)
		if check := u.compile(t); check.Invalid == nil {
			if got, err := shape(check.Query()); err == nil && fmt.Sprint(got) != "[up3]" {
				t.Fatalf("%q gave the selectors %v", check.Query(), got)
			}
			accepted++
		}
	}
	if accepted < 500 || accepted > 1900 {
		t.Errorf("%d of 2,000 values were accepted, which tests little", accepted)
	}
}

package convert

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestSteps(t *testing.T) {
	const (
		header = "{setHeaderRoute: {name: h, match: [{headerName: a, headerValue: {exact: b}}]}}"
		match  = "match: [{headers: {a: {exact: b}}}]"
		check  = "metrics: [{name: m, errorTimeout: 40s, templateRef: {name: web-m}, thresholdRange: {max: 1}}]"
	)
	for _, c := range []struct{ name, input, want, differs string }{
		{"weights that fall", onIstio("steps: [{setWeight: 30}, {setWeight: 0}, {pause: {duration: 1h30m}}]"),
			"[{weight: 30, duration: 1s}, {weight: 0, duration: 1h30m}]", ""},
		{"a router and no steps", onIstio(""), "[{weight: 100, duration: 1s}]", ""},
		{"a first pause is the gate before the start", onIstio("steps: [{setWeight: 0}, {pause: {}}, {setWeight: 5}]"),
			"[{weight: 5, duration: 1s}]", ""},
		{"a scale is rounded up", onIstio("steps: [{setCanaryScale: {weight: 11}}, {pause: {duration: 5}}]"),
			"[{weight: 0, pods: 2, duration: 5s}]", ""},
		{"a least size", onIstio("minPodsPerReplicaSet: 2, steps: [{setWeight: 1}]"),
			"[{weight: 1, pods: 2, duration: 1s}]", ""},
		{"a finer weight", routed("maxTrafficWeight: 1000, smi: {}", "steps: [{setWeight: 5}, {setWeight: 250}]"),
			"[{weight: 1, duration: 1s}, {weight: 25, duration: 1s}]", "steps[0].setWeight: becomes 1%"},
		{"a match beside a weight", onIstio("steps: [" + header + ", {pause: {}}, {setWeight: 10}]"),
			"[{" + match + ", approve: true, duration: 1s}, {weight: 10, duration: 1s}]",
			"steps[0].setHeaderRoute: ends"},
		{"a match that the router lacks", routed("smi: {}", "steps: ["+header+", {pause: {duration: 1m}}]"),
			"[{weight: 0, duration: 1m}]", "cannot match requests"},
		{"a mirror of reads copies no writes",
			onIstio("steps: [{setMirrorRoute: {name: m, match: [{method: {exact: GET}}]}}, {pause: {duration: 1m}}]"),
			"[{weight: 0, duration: 1m}]", "setMirrorRoute: is left out"},
		{"an experiment", onIstio("steps: [{setWeight: 10}, {experiment: {duration: 5m}}]"),
			"[{weight: 10, approve: true, duration: 1s}]", "steps[1].experiment: is left out"},
		{"a plugin", onIstio("steps: [{setWeight: 10}, {plugin: {name: p}}]"),
			"[{weight: 10, approve: true, duration: 1s}]", "steps[1].plugin: is left out"},
		{"a missing template", onIstio(inline), "[{weight: 10, approve: true, duration: 1s}]", "not in these files"},
		{"a missing template in the background",
			onIstio("analysis: {templates: [{templateName: t}]}, steps: [{setWeight: 10}, {setWeight: 20}]"),
			"[{weight: 10, duration: 1s}, {weight: 20, approve: true, duration: 1s}]", "approves the last step"},
		{"a count", onIstio(inline, template("metrics: ["+metric("m", `interval: 20s, count: "6", `)+"]")),
			"[{weight: 10, duration: 2m, " + check + "}]", ""},
		{"templates that include each other",
			onIstio(inline, template("templates: [{templateName: t}], metrics: ["+metric("m", "")+"]")),
			"[{weight: 10, duration: 1s, " + check + "}]", ""},
		{"a plain switch", rollout("replicas: 3, strategy: {blueGreen: {activeService: web}}"),
			"[{pods: 3, duration: 1s}]", ""},
		{"a switch after checks and approval", rollout(`strategy: {blueGreen: {activeService: web,
  autoPromotionEnabled: false, autoPromotionSeconds: 60, prePromotionAnalysis: {templates: [{templateName: t}]}}}`,
			template("metrics: ["+metric("m", "")+"]")),
			"[{pods: 1, duration: 1s, " + check + "}, {pods: 1, duration: 1s, approve: true}]", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			result := convert(t, c.input)
			var want any
			assert.Must(t, yaml.Unmarshal([]byte(c.want), &want))
			got, _ := yaml.Marshal(fields.Map(specOf(t, result, "Canary"), "analysis")["steps"])
			wanted, _ := yaml.Marshal(want)
			assert.Equal(t, "steps", string(got), string(wanted))
			assert.Contains(t, said(result), c.differs)
			if (result.Differences() > 0) != (c.differs != "") || strings.Contains(said(result), "lint refuses") {
				t.Errorf("it said:\n%s", said(result))
			}
		})
	}
}

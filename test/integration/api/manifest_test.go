package api_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// manifest is a small valid object of a kind, with an edit to its spec in YAML flow style.
// The edit is a merge patch: null removes a field.
type manifest struct{ kind, edit string }

var validSpecs = map[string]string{
	"Canary": `{targetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, service: {port: 80},
		analysis: {interval: 1m, threshold: 5, stepWeight: 10}}`,
	"MetricTemplate": `{provider: {type: prometheus}, query: up}`,
	"AlertProvider":  `{type: slack, address: "https://chat.example/hook"}`,
	"CanaryPolicy":   `{analysis: {}}`,
	"CanaryGroup":    `{stages: [{canaries: [api]}, {canaries: [web, worker]}]}`,
}

func canary(edit string) manifest         { return manifest{"Canary", edit} }
func service(edit string) manifest        { return canary("service: {" + edit + "}") }
func analysis(edit string) manifest       { return canary("analysis: {" + edit + "}") }
func strategy(edit string) manifest       { return analysis("stepWeight: null, " + edit) }
func metric(edit string) manifest         { return analysis("metrics: [{name: errors, " + edit + "}]") }
func metricTemplate(edit string) manifest { return manifest{"MetricTemplate", edit} }
func alertProvider(edit string) manifest  { return manifest{"AlertProvider", edit} }

func step(edit string) manifest   { return strategy("steps: [{" + edit + "}]") }
func policy(edit string) manifest { return manifest{"CanaryPolicy", edit} }
func group(edit string) manifest  { return manifest{"CanaryGroup", edit} }

// stages writes so many stages of a group, each with so many members. Their names differ, and are as long as can be.
func stages(count, members int) string {
	all := make([]string, count)
	for i := range all {
		all[i] = "{canaries: " + list(members, fmt.Sprintf("%s-%02d-#", strings.Repeat("a", 247), i)) + "}"
	}
	return strings.Join(all, ", ")
}

// withPolicy is a Canary that names a policy, and has no analysis but for the edit.
func withPolicy(edit string) manifest {
	return canary("policyRef: {name: standard}, analysis: {interval: null, threshold: null, stepWeight: null, " +
		edit + "}")
}

func jobHook(hookType, job string) manifest {
	return analysis("webhooks: [{name: a, type: '" + hookType + "', job: {" + job + "}}]")
}

func webhook(edit string) manifest {
	return analysis("webhooks: [{name: test, url: 'http://tester/', " + edit + "}]")
}

const knativeTarget = "targetRef: {apiVersion: serving.knative.dev/v1, kind: Service}"

func (m manifest) object(t *testing.T) *unstructured.Unstructured {
	t.Helper()
	spec := parse(t, validSpecs[m.kind])
	merge(spec, parse(t, "{"+m.edit+"}"))
	apiVersion := "flagger.app/v1beta1"
	if m.kind == "CanaryPolicy" || m.kind == "CanaryGroup" {
		apiVersion = "haldane.dev/v1alpha1"
	}
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": apiVersion,
		"kind":       m.kind,
		"metadata":   map[string]any{"name": "web"},
		"spec":       spec,
	}}
}

func merge(into, patch map[string]any) {
	for key, value := range patch {
		old, wasObject := into[key].(map[string]any)
		nested, isObject := value.(map[string]any)
		switch {
		case value == nil:
			delete(into, key)
		case wasObject && isObject:
			merge(old, nested)
		default:
			into[key] = value
		}
	}
}

// list writes a YAML sequence of n items. In each, # stands for its position, from 1.
func list(n int, item string) string {
	return "[" + items(n, item) + "]"
}

func items(n int, item string) string {
	all := make([]string, n)
	for i := range all {
		all[i] = strings.ReplaceAll(item, "#", strconv.Itoa(i+1))
	}
	return strings.Join(all, ", ")
}

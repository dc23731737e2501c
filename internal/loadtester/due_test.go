package loadtester

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// stateOf reads a Canary whose spec and status have these fields, in YAML's flow style.
func stateOf(t *testing.T, spec, status string, previous canaryState) canaryState {
	t.Helper()
	object := &unstructured.Unstructured{}
	text := fmt.Sprintf("metadata: {uid: a}\nspec: {%s}\nstatus: {%s}", spec, status)
	assert.Must(t, yaml.Unmarshal([]byte(text), &object.Object))
	return parseCanary(object, previous)
}

func at(step string, more ...string) string {
	return fmt.Sprintf("observedGeneration: 1, run: {startedAt: a, step: {name: %s}, %s}", step,
		strings.Join(more, ","))
}

func TestAHookIsDueOnlyAtItsSteps(t *testing.T) {
	const all = "confirm-rollout pre-rollout confirm-traffic-increase rollout confirm-promotion rollback"
	for _, c := range []struct{ spec, status, want string }{
		{"", at("Clear"), "rollback"},
		{"", at("ConfirmRollout"), "confirm-rollout rollback"},
		{"", at("ConfirmRollout", "steering: {hold: BeforeStart}"), "rollback"},
		{"", at("Start"), "rollback"},
		{"", at("PreRollout"), "pre-rollout rollback"},
		{"", at("PreRollout", "steering: {skip: true}"), "rollback"},
		{"", at("ConfirmIncrease"), "confirm-traffic-increase rollback"},
		{"", at("ConfirmIncrease", "weight: 10"), "confirm-traffic-increase rollout rollback"},
		{"", at("ConfirmIncrease", "weight: 10, steering: {recheck: true}"), "rollout rollback"},
		{"", at("Shift", "mirror: true"), "rollout rollback"},
		{"", at("Analyse"), "rollout rollback"},
		{"", at("ConfirmSwitch"), "rollout confirm-promotion rollback"},
		{"", at("Verify"), "rollout rollback"},
		{"", at("ConfirmPromotion", "steering: {hold: Evidence}"), "rollout confirm-promotion rollback"},
		{"", at("ConfirmPromotion", "steering: {hold: BeforePromotion}"), "rollout rollback"},
		{"", at("ConfirmPromotion", "steering: {override: promote-full}"), ""},
		{"", at("Promote"), ""},
		{"", at("Future"), all},
		{"skipAnalysis: true", at("ConfirmRollout"), "confirm-rollout"},
		{"skipAnalysis: true", at("PreRollout"), ""},
		{"skipAnalysis: true", at("ConfirmPromotion"), ""},
		{"suspend: true", at("Analyse"), ""},
		{"", "phase: Progressing", all},
	} {
		state := stateOf(t, c.spec, c.status, canaryState{})
		due := slices.DeleteFunc(strings.Fields(all), func(hookType string) bool {
			return !state.isDueOrLate(v1beta1.HookType(hookType), time.Now())
		})
		if got := strings.Join(due, " "); got != c.want {
			t.Errorf("with {%s} and {%s}, %q are due, want %q", c.spec, c.status, got, c.want)
		}
	}
}

func TestALateCallIsAdmittedForAWhile(t *testing.T) {
	const spec = "analysis: {webhooks: [{type: pre-rollout}]}"
	var state canaryState
	for _, status := range []string{at("PreRollout"), at("Analyse"), "observedGeneration: 1"} {
		state = stateOf(t, spec, status, state)
	}
	ended := state.lastDue[v1beta1.PreRolloutHook]
	for delay, want := range map[time.Duration]bool{lateWindow - 1: true, lateWindow: false} {
		if got := state.isDueOrLate(v1beta1.PreRolloutHook, ended.Add(delay)); got != want || ended.IsZero() {
			t.Errorf("a call %s after %s is admitted: %t", delay, ended, got)
		}
	}
}

func TestAHookOpensOnlyWhatTheControllerIsSureTo(t *testing.T) {
	hook := func(hookType, path string) string {
		return fmt.Sprintf(`{name: "%s", type: %s, url: "http://tester%[1]s"},`, path, hookType)
	}
	const announcing = "observedGeneration: 1, outbox: [{hook: post-rollout}]"
	opener, before := hook("pre-rollout", "/gate/open"), at("PreRollout")
	for _, c := range []struct{ hooks, status, path, refusal string }{
		{hook("rollout", "/") + opener + hook("pre-rollout", "/"), before, "/gate/open", ""},
		{hook("post-rollout", "/") + hook("post-rollout", "/gate/open"), announcing, "/gate/open", ""},
		{hook("pre-rollout", "/rollback/open"), before, "/rollback/open", ""},
		{opener, before, "/rollback/open", "no webhook with this path"},
		{opener, at("ConfirmRollout"), "/gate/open", "is not due"},
		{opener, at("Future"), "/gate/open", "status does not show"},
		{opener, "phase: Progressing", "/gate/open", "status does not show"},
		{hook("pre-rollout", "/smoke") + opener, before, "/gate/open", "outcome of /smoke"},
		{opener + "{name: migrate, type: pre-rollout, job: {template: {}}}", before, "/gate/open",
			"outcome of migrate"},
		{opener + hook("pre-rollout", "/gate/close"), before, "/gate/open", "then closes it"},
		{hook("post-rollout", "/rollback/open"), announcing, "/rollback/open", "the next run"},
	} {
		// Each has just been at PreRollout, so a late call would pass.
		spec := "analysis: {webhooks: [" + c.hooks + "]}"
		state := stateOf(t, spec, c.status, stateOf(t, spec, before, canaryState{}))
		_, err := (&confirmer{hosts: []string{"tester"}}).match(state, routeOf(c.path), payload{})
		if (err == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%s with %s and {%s}: got %v, want %q", c.path, c.hooks, c.status, err, c.refusal)
		}
	}
}

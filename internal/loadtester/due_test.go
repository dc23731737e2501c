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
		{"", at("PreStart"), "rollback"},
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
		{"", at("ConfirmPromotion", "steering: {hold: Group}"), "rollout rollback"},
		{"", at("ConfirmPromotion", "steering: {override: promote-full}"), ""},
		{"", at("Promote"), ""},
		{"", "observedGeneration: 1, phase: Succeeded, watch: {state: Watching}", ""},
		{"", at("Future"), all},
		{"skipAnalysis: true", at("ConfirmRollout"), "confirm-rollout"},
		{"skipAnalysis: true", at("PreRollout"), ""},
		{"skipAnalysis: true", at("ConfirmPromotion"), ""},
		{"skipAnalysis: true", at("PreRollout") + ", plan: {}", ""},
		{"skipAnalysis: true", at("PreRollout") + ", plan: {locked: [metrics]}", "pre-rollout rollback"},
		{"suspend: true", at("Analyse"), ""},
		{"", "phase: Progressing", all},
	} {
		state := stateOf(t, c.spec, c.status, canaryState{})
		due := slices.DeleteFunc(strings.Fields(all), func(hookType string) bool {
			return !state.isDueOrLate(hookGroup{hookType: v1beta1.HookType(hookType)}, time.Now())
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
	group := hookGroup{hookType: v1beta1.PreRolloutHook}
	ended := state.lastDue[group]
	for delay, want := range map[time.Duration]bool{lateWindow - 1: true, lateWindow: false} {
		if got := state.isDueOrLate(group, ended.Add(delay)); got != want || ended.IsZero() {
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

// planned is a status whose plan has hooks of its own and two steps. The step is such as "Analyse, index: 1".
func planned(own, first, second, step string, more ...string) string {
	return fmt.Sprintf("%s, plan: {analysis: {webhooks: [%s], steps: [{webhooks: [%s]}, {webhooks: [%s]}]}}",
		at(step, more...), own, first, second)
}

// taskHook is one that can be told from others by its metadata.
func taskHook(name, hookType string) string {
	return fmt.Sprintf(`{name: %s, type: "%s", url: "http://tester/", metadata: {cmd: %[1]s}},`, name, hookType)
}

func confirmTask(state canaryState, name string) (confirmedHook, error) {
	return (&confirmer{hosts: []string{"tester"}}).match(state, routeOf("/"), payload{Metadata: metadata{"cmd": name}})
}

func TestThePlanSaysWhichHooksAreDue(t *testing.T) {
	hooks := func(suffix string) string {
		return taskHook("gate"+suffix, "confirm-traffic-increase") + taskHook("pre"+suffix, "pre-rollout") +
			taskHook("load"+suffix, "")
	}
	const all = "gate pre load gate1 pre1 load1 gate2 pre2 load2"
	for _, c := range []struct{ step, more, want string }{
		{"PreStart", "", ""},
		{"PreRollout", "", "pre"},
		{"ConfirmIncrease, index: 1", "", "gate gate1"},
		{"PreStep, index: 1", "", "pre1"},
		{"PreStep, index: 1", "steering: {hold: Paused}", ""},
		{"Shift, index: 1", "weight: 5, trafficStep: 1", "load load1"},
		{"Analyse, index: 1", "trafficStep: 1", "load load1"},
		{"ConfirmStep, index: 1", "trafficStep: 1, steering: {hold: AfterStep}", "load load1"},
		{"ConfirmIncrease, index: 2", "weight: 5, trafficStep: 1", "gate load load1 gate2"},
		{"PreStep, index: 2", "weight: 5, trafficStep: 1", "load load1 pre2"},
		{"Analyse, index: 2", "weight: 50, trafficStep: 2", "load load2"},
		{"Analyse, index: 2", "steering: {override: rollback-window}", ""},
		{"ConfirmPromotion", "weight: 50, trafficStep: 2", "load load2"},
		{"Future", "", all},
	} {
		// The spec has been edited since the run began.
		state := stateOf(t, "analysis: {webhooks: ["+taskHook("edited", "")+"]}",
			planned(hooks(""), hooks("1"), hooks("2"), c.step, c.more), canaryState{})
		due := slices.DeleteFunc(strings.Fields(all+" edited"), func(name string) bool {
			_, err := confirmTask(state, name)
			return err != nil
		})
		assert.Equal(t, "the hooks due at "+c.step+" "+c.more, strings.Join(due, " "), c.want)
	}
}

func TestALateCallIsForTheStepThatHasEnded(t *testing.T) {
	var state canaryState
	for _, step := range []string{"1", "3"} {
		state = stateOf(t, "", planned("", taskHook("load1", ""), taskHook("load2", ""), "Analyse, index: "+step,
			"trafficStep: "+step), state)
	}
	_, err := confirmTask(state, "load1")
	assert.Must(t, err)
	_, err = confirmTask(state, "load2")
	assert.ErrorContains(t, err, "is not due")
}

func TestAStepsHookDependsOnlyOnThoseCalledWithIt(t *testing.T) {
	for _, c := range []struct {
		hookType, step string
		// place is where the earlier hook stands: 0 for the analysis, or a step.
		place int
		want  bool
	}{
		{"rollout", "Analyse", 0, true},
		{"rollout", "Analyse", 1, false},
		{"rollout", "Analyse", 2, true},
		{"confirm-traffic-increase", "ConfirmIncrease", 0, true},
		{"pre-rollout", "PreStep", 0, false},
		{"pre-rollout", "PreStep", 2, true},
	} {
		var lists [3]string
		lists[c.place] = `{name: check, type: ` + c.hookType + `, url: "http://tester/gate/check"},`
		lists[2] += taskHook(
			"run",
			c.hookType,
		) + `{name: open, type: ` + c.hookType + `, url: "http://tester/gate/open"}`
		state := stateOf(t, "", planned(lists[0], lists[1], lists[2], c.step+", index: 2", "trafficStep: 2"),
			canaryState{})
		hook, err := confirmTask(state, "run")
		assert.Must(t, err)
		assert.Equal(t, fmt.Sprint("whether the task is gated in ", c), hook.gated, c.want)

		_, err = (&confirmer{hosts: []string{"tester"}}).match(state, routeOf("/gate/open"), payload{})
		assert.ErrorContains(t, err, "outcome of "+map[bool]string{true: "check", false: "run"}[c.want])
	}
}

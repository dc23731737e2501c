package release

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/cli"
	"github.com/haldane-cd/haldane/internal/cli/view"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/resource/command"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/haldane"
)

func (a *app) awaitHold(run int64, hold v1beta1.Hold) v1beta1.CanaryStatus {
	a.t.Helper()
	return a.awaitStatus(fmt.Sprintf("hold %s of run %d", hold, run), func(s v1beta1.CanaryStatus) bool {
		return s.Run != nil && s.Run.ID == run && s.Run.Steering.Hold == hold
	})
}

// awaitRound waits for a round of checks that, with an interval of an hour, only a command can end.
func (a *app) awaitRound(run int64, weight int32) {
	a.t.Helper()
	a.awaitStatus(fmt.Sprintf("the round at %d%% of run %d", weight, run), func(s v1beta1.CanaryStatus) bool {
		return s.Run != nil && s.Run.ID == run && s.Run.Step == v1beta1.Step{Name: v1beta1.StepAnalyse, Weight: weight}
	})
}

func (a *app) liveCanary() *v1beta1.Canary {
	a.t.Helper()
	c, err := a.canaries.FlaggerV1beta1().Canaries(a.namespace).Get(a.t.Context(), a.name, metav1.GetOptions{})
	assert.Must(a.t, err)
	return c
}

func (a *app) sendCommand(c v1beta1.Command) (v1beta1.CommandRecord, error) {
	return command.Sender{Canaries: a.canaries, Kube: a.Client}.Send(a.t.Context(),
		types.NamespacedName{Namespace: a.namespace, Name: a.name}, c)
}

// addUser lets a user read the namespace's releases, with further rules, and waits until the last rule is honoured.
func (a *app) addUser(name string, rules ...string) (flag string) {
	a.t.Helper()
	rules = append(rules, `{apiGroups: [apps], resources: [deployments, controllerrevisions], verbs: [get, list]}`,
		`{apiGroups: [flagger.app], resources: [canaries], verbs: [get, list]}`)
	a.apply(
		fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: %q}, rules: [%s]}`, name,
			strings.Join(rules, ", ")),
		fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %[1]q},
			roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %[1]q},
				subjects: [{kind: User, name: %[1]q}]}`, name))
	flag = "--as=" + name
	assert.Eventually(a.t, waitLimit, func() error {
		result := a.plugin("list", flag)
		return assert.ErrorUnless(result.code == cli.ExitOK, "%s", result.errOut)
	})
	return flag
}

// verifySenders applies the shipped policy to the app's namespace, and waits until it refuses a false name.
func (a *app) verifySenders() {
	a.t.Helper()
	dir, err := haldane.Source("artifacts/policies")
	assert.Must(a.t, err)
	policy, err := os.ReadFile(filepath.Join(dir, "command-sender.yaml"))
	assert.Must(a.t, err)
	a.apply(string(policy) + "  matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: " +
		"NAMESPACE}}}")
	patch := fmt.Sprintf(`{"metadata": {"annotations": {%q: %q}}}`, v1beta1.CommandAnnotation,
		`{"id":1,"verb":"abort","by":"approver"}`)
	assert.Eventually(a.t, waitLimit, func() error {
		_, err := a.objects(canaryKind).Patch(a.t.Context(), a.name, types.MergePatchType, []byte(patch),
			metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		return assert.ErrorUnless(err != nil && strings.Contains(err.Error(), "must end with its true sender"),
			"a command under a false name gave %v", err)
	})
}

const mayCommand = `{apiGroups: [flagger.app], resources: [canaries], verbs: [patch]}`

func TestManualGatesWaitForSomeoneWithTheRight(t *testing.T) {
	a := newApp(t).skipDrain()
	inbox := a.startPostRecorder()
	a.analysis().ManualGates = &v1beta1.ManualGates{BeforeStart: true, AtWeights: []int32{25}, BeforePromotion: true}
	a.analysis().Alerts = []v1beta1.CanaryAlert{
		{Name: "chat", ProviderRef: v1beta1.CrossNamespaceObjectReference{Name: "chat"}},
	}
	a.install(
		fmt.Sprintf(`{apiVersion: flagger.app/v1beta1, kind: AlertProvider, metadata: {name: chat}, spec: {type: `+
			`slack, address: "%s/chat"}}`, inbox.url))
	viewer, approver := a.addUser("viewer"), a.addUser("r&d-approver", mayCommand)
	a.verifySenders()

	a.push("2")
	revision := a.awaitHold(1, v1beta1.HoldStart).Run.Revision
	assert.Contains(t, a.pluginExits(cli.ExitError, "approve", "web", viewer), `User "viewer" cannot patch`,
		"get and patch the Canary")
	assert.Contains(t, a.pluginExits(cli.ExitError, "abort", "web", viewer), "cannot patch")
	assert.Contains(t, a.pluginExits(cli.ExitError, "freeze", viewer), `cannot create resource "leases"`)
	assert.Contains(t, a.pluginExits(cli.ExitFailed, "approve", "web", approver, "--revision=4444444444"),
		"it would act on revision "+revision)
	assert.Contains(t, a.pluginExits(cli.ExitTimeout, "wait", "web", viewer, "--timeout=2s"), "no verdict within 2s")
	assert.Equal(t, "the commands heard", len(a.liveCanary().Status.Commands), 0)
	a.pluginExits(cli.ExitOK, "approve", "web", approver, "--revision="+revision, "--reason=ticket 42")

	assert.Equal(t, "the weight at the gate", a.awaitHold(1, v1beta1.HoldWeight).RoutedWeight, 25)
	release := pluginJSON[view.Release](a, "status", "web", viewer)
	assert.Equal(t, "the current step", release.Steps[release.Step-1].Title, "Gate before 50%")
	assert.Equal(t, "the sides' images", [][]string{release.Primary.Images, release.Canary.Images},
		[][]string{{"app:1"}, {"app:2"}})
	assert.Equal(t, "the ready pods", []int32{release.Primary.Pods.Ready, release.Canary.Pods.Ready}, []int32{2, 1})
	text := a.pluginExits(cli.ExitOK, "status", "canary/web")
	assert.Contains(t, text, "Progressing,NeedsApproval", "from 25% to 50%", "✓ Analyse at 25%", "► Gate before 50%",
		"Commands: approve, promote")
	assert.Equal(t, "colour in a pipe", strings.Contains(text, "\x1b"), false)
	assert.Contains(t, a.pluginExits(cli.ExitOK, "list"), "web", "4/8", "25%", "app:2")
	a.pluginExits(cli.ExitOK, "approve", "web", approver)

	assert.Equal(t, "the phase at the last gate", a.awaitHold(1, v1beta1.HoldPromotion).Phase,
		v1beta1.PhaseWaitingPromotion)
	a.awaitPrimary("1", 2)
	a.pluginExits(cli.ExitOK, "approve", "web", approver)
	assert.Contains(t, a.pluginExits(cli.ExitOK, "wait", "web", viewer), revision)
	a.awaitPrimary("2", 2)

	assert.Contains(t, a.pluginExits(cli.ExitOK, "history", "web"), "Promoted", "approver", "ticket 42",
		"approved for 50% of traffic", "previous")
	a.awaitEvent("Command approve from r&d-approver (ticket 42)")
	a.awaitStatus("an empty outbox", func(s v1beta1.CanaryStatus) bool { return len(s.Outbox) == 0 })
	assert.Contains(t, strings.Join(inbox.at("/chat"), ""), "waiting for approval to promote", "Sent by", "approver",
		"ticket 42")
	assert.Contains(t, a.pluginExits(cli.ExitFailed, "approve", "web"), "no run is under way")
	assert.Contains(t, a.pluginExits(cli.ExitError, "status", "wbe"), `"wbe" not found in namespace`)
}

func TestAnOldApprovalPassesNoNewerRevision(t *testing.T) {
	a := newFastApp(t)
	a.analysis().ManualGates = &v1beta1.ManualGates{BeforeStart: true}
	a.install()
	a.push("2")
	a.awaitHold(1, v1beta1.HoldStart)
	late := rollout.NewCommand(a.liveCanary(), v1beta1.VerbApprove)

	a.push("3")
	a.awaitHold(2, v1beta1.HoldStart)
	var refused *command.RefusedError
	if _, err := a.sendCommand(late); !errors.As(err, &refused) {
		t.Fatalf("the late approval gave %v", err)
	}
	assert.Contains(t, refused.Reason, "meant for run 1 and revision "+late.Revision)
	assert.Equal(t, "the hold", a.liveCanary().Status.Run.Steering.Hold, v1beta1.HoldStart)
	a.awaitEvent("Refused approve")

	a.patchObject(canaryKind, "web", `{"metadata": {"annotations": {"haldane.dev/command": "approve"}}}`)
	assert.Contains(t, a.awaitProblem("InvalidCommand").Message, "is ignored")
	a.pluginExits(cli.ExitOK, "promote", "web", "--full")
	assert.Contains(t, a.awaitRun(2, v1beta1.OutcomeSkippedAnalysis).Reason, "promoted in full by")
	a.awaitPrimary("3", 2)
	assert.Equal(t, "the problems", len(a.status().Problems), 0)
}

func TestCommandsSteerARunUnderLoadAndGitOps(t *testing.T) {
	a := newApp(t)
	a.analysis().Interval, a.canary.Spec.DrainSeconds = "1h", new(int32(3))
	a.install()
	git := a.keepInGit(fluxManager, canaryKind, a.canaryManifest(""))
	traffic := a.serve()

	a.push("2")
	a.awaitRound(1, 25)
	a.pluginExits(cli.ExitOK, "pause", "web")
	paused := a.liveCanary().Annotations[v1beta1.CommandAnnotation]
	git.awaitSyncs(1)
	assert.Contains(t, a.pluginExits(cli.ExitFailed, "promote", "web"), "waits for resume")
	a.pluginExits(cli.ExitOK, "resume", "web")

	git.commit(a.canaryManifest(paused)) // someone has exported the live object to Git
	git.awaitSyncs(1)
	assert.Equal(t, "who has paused the run", a.liveCanary().Status.Run.Steering.PausedBy, "")
	git.commit(a.canaryManifest(""))

	a.pluginExits(cli.ExitOK, "promote", "web")
	a.awaitRound(1, 50)
	a.pluginExits(cli.ExitOK, "abort", "web", "--reason=slow checkout")
	assert.Equal(t, "the weight when the abort is answered", a.liveCanary().Status.RoutedWeight, 0)
	assert.Contains(t, a.pluginExits(cli.ExitFailed, "wait", "web"), "aborted by", "slow checkout")
	git.change(func() { git.replace = true })
	a.awaitParked()

	git.change(func() { git.replace = false })
	a.pluginExits(cli.ExitOK, "retry", "web")
	for _, weight := range []int32{25, 50} {
		a.awaitRound(2, weight)
		a.pluginExits(cli.ExitOK, "promote", "web")
	}
	assert.Contains(t, a.pluginExits(cli.ExitOK, "wait", "web"), "skipped")
	a.assertNoneDropped(traffic)
	var verbs []v1beta1.CommandVerb
	for _, record := range a.liveCanary().Status.Commands {
		verbs = append(verbs, record.Verb)
	}
	assert.Equal(t, "the commands", verbs,
		[]v1beta1.CommandVerb{"pause", "resume", "promote", "abort", "retry", "promote", "promote"})
}

// canaryManifest is the app's Canary, with a command in it unless that is empty.
func (a *app) canaryManifest(command string) string {
	c := a.canary.DeepCopy()
	if command != "" {
		c.Annotations = map[string]string{v1beta1.CommandAnnotation: command}
	}
	text, err := yaml.Marshal(c)
	assert.Must(a.t, err)
	return string(text)
}

func TestCommandsSentAtOnceAreEachAnsweredAndAbortOutranksSuspension(t *testing.T) {
	a := newFastApp(t)
	a.analysis().Interval = "1h"
	a.install()
	a.push("2")
	a.awaitRound(1, 50)

	pause, answers, errs := rollout.NewCommand(a.liveCanary(), v1beta1.VerbPause), make([]v1beta1.CommandRecord,
		4), make([]error, 4)
	var senders sync.WaitGroup
	for i := range answers {
		senders.Go(func() {
			own := pause
			own.Reason = fmt.Sprint(i)
			answers[i], errs[i] = a.sendCommand(own)
		})
	}
	senders.Wait()
	for i, answer := range answers {
		assert.Equal(t, fmt.Sprintf("whose answer it is (%v)", errs[i]), answer.Reason, fmt.Sprint(i))
	}
	assert.Equal(t, "how many were accepted", len(slices.DeleteFunc(errs, func(err error) bool { return err != nil })),
		1)

	a.patchObject(canaryKind, "web", `{"spec": {"suspend": true}}`)
	assert.Contains(t, a.pluginExits(cli.ExitFailed, "resume", "web"), "suspended")
	a.pluginExits(cli.ExitOK, "abort", "web")
	a.awaitObject(traefikServiceKind, "web", func(u *unstructured.Unstructured) error {
		text, err := json.Marshal(u.Object["spec"])
		return errors.Join(err, assert.ErrorUnless(strings.Contains(string(text), `"weight":100`),
			"the route is %s", text))
	})
	a.awaitParked()
	a.awaitStatus("the suspension to hold again",
		func(s v1beta1.CanaryStatus) bool { return !s.Aborting && strings.HasPrefix(s.Message, "suspended") })
}

func secretWithMessage(message string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {MESSAGE: %q}}", message)
}

// awaitServed waits until every request is answered with a message, which the pods read from their config.
func (a *app) awaitServed(message string) {
	a.t.Helper()
	assert.Eventually(a.t, waitLimit, func() error {
		served := a.send(6).ByMessage()
		return assert.ErrorUnless(served[message] == 6, "served %v, want only %s", served, message)
	})
}

func TestWaitAnswersForWhatWasJustApplied(t *testing.T) {
	a := newFastApp(t)
	pass := a.addSwitch(v1beta1.RolloutHook)
	a.applyObject(a.deployment)
	a.applyObject(a.canary)
	a.pluginExits(cli.ExitOK, "wait", "web")
	assert.Equal(t, "the phase after the first apply", a.liveCanary().Status.Phase, v1beta1.PhaseInitialized)

	type verdict struct{ Result, Revision string }
	pass.Store(true)
	a.push("2")
	second := pluginJSON[verdict](a, "wait", "web")
	assert.Equal(t, "the verdict", second, verdict{"Promoted", a.awaitRun(1, v1beta1.OutcomePromoted).Revision})
	a.push("2")
	assert.Equal(t, "the verdict on an apply that changed nothing", pluginJSON[verdict](a, "wait", "web"), second)

	pass.Store(false)
	for range 2 {
		a.push("3")
		assert.Contains(t, a.pluginExits(cli.ExitFailed, "wait", "web"),
			"was rolled back: failed checks threshold reached")
	}
	a.push("2")
	assert.Equal(t, "the verdict on a revert", pluginJSON[verdict](a, "wait", "web"), second)

	a.analysis().ManualGates = &v1beta1.ManualGates{BeforeStart: true}
	a.applyObject(a.canary)
	a.push("4")
	waiting, watching := a.startPlugin("wait", "web"), a.startPlugin("status", "web", "--watch")
	waiting.awaitOutput("waiting for approval to start")
	watching.awaitOutput("app:4")
	a.push("5")
	assert.Equal(t, "the exit code when a newer revision comes", <-waiting.code, cli.ExitSuperseded)
	watching.awaitOutput("app:5")
	watching.interrupt()
	assert.Equal(t, "the exit code of a watch", <-watching.code, cli.ExitOK)
}

func TestAFreezeHoldsNewReleasesButNotHotfixesOrUndo(t *testing.T) {
	a := newFastApp(t)
	a.install()
	assert.Contains(t, a.pluginExits(cli.ExitOK, "freeze", "--reason=sale"), "is frozen")
	assert.Contains(t, a.pluginExits(cli.ExitOK, "freeze"), "was frozen already")

	a.push("2")
	assert.Contains(t, a.awaitHold(1, v1beta1.HoldFreeze).Message, "the namespace is frozen by", "(sale)")
	assert.Contains(t, a.pluginExits(cli.ExitOK, "approve", "web"), "in spite of the freeze")
	a.awaitRun(1, v1beta1.OutcomePromoted)
	a.pluginExits(cli.ExitOK, "undo", "web")
	a.awaitRun(2, v1beta1.OutcomeSkippedAnalysis)

	a.push("3")
	a.awaitHold(3, v1beta1.HoldFreeze)
	assert.Contains(t, a.pluginExits(cli.ExitOK, "list"), "Waiting,Frozen")
	a.pluginExits(cli.ExitOK, "unfreeze")
	a.awaitRun(3, v1beta1.OutcomePromoted)
	assert.Contains(t, a.pluginExits(cli.ExitOK, "__complete", "abort", "w"), "web\n")
}

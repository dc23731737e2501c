package release

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/cli"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

// releaseConfig releases a tag with new data in ConfigMap "settings" and Secret "token", as that run.
func (a *app) releaseConfig(run int64) {
	a.t.Helper()
	tag := strconv.FormatInt(run+1, 10)
	a.deployTogether(func() {
		a.apply(settingsWithMessage(tag), secretWithMessage(tag))
		a.push(tag)
	})
	a.awaitRun(run, v1beta1.OutcomeSkippedAnalysis)
}

func (a *app) installWithConfig() {
	a.t.Helper()
	a.canary.Spec.SkipAnalysis = true
	a.readSettings()
	a.readToken()
	a.install(settingsWithMessage("1"), secretWithMessage("1"))
}

func TestACountQuotaIsMetByPruningOldRevisions(t *testing.T) {
	t.Parallel()
	for resource, kind := range map[string]objectKind{
		"configmaps": configMapKind, "count/secrets": secretKind, "count/controllerrevisions.apps": revisionKind,
	} {
		t.Run(kind.Resource, func(t *testing.T) {
			a := newFastApp(t)
			a.installWithConfig()
			a.releaseConfig(1)
			a.setQuota(resource, a.count(kind))

			a.releaseConfig(2) // only the revision for an undo can go
			a.awaitProduction("3", message("3"))
			a.awaitProblemGone("WriteFailed")
			assert.Equal(t, "the objects kept", len(a.generated(kind)), 2)
			a.pluginExits(cli.ExitOK, "undo", "web", "--restore-secrets")
		})
	}
}

func TestOneCanarysOldRevisionsDoNotKeepAnotherFromItsQuota(t *testing.T) {
	web := newFastApp(t)
	api := web.neighbour("api").makeFast()
	api.install()
	web.installWithConfig()
	web.releaseConfig(1)
	web.releaseConfig(2)
	web.setQuota("count/controllerrevisions.apps", 4)

	api.push("2")
	api.awaitRun(1, v1beta1.OutcomePromoted)
	web.pluginExits(cli.ExitOK, "undo", "web", "--restore-secrets")
}

func TestThePrimaryIsGivenNoRevisionThatLacksACopy(t *testing.T) {
	a := newFastApp(t)
	approve := a.stayAtHalf()
	a.readSettings()
	a.install(settingsWithMessage("old"))
	old := a.settingsCopy()
	a.apply(settingsWithMessage("new"))
	a.awaitPhase(v1beta1.PhaseWaitingPromotion)
	a.setQuota("configmaps", 0)
	for _, made := range a.generated(configMapKind) {
		if made.GetName() != old {
			a.deleteObject(configMapKind, made.GetName())
		}
	}
	assert.Contains(t, a.awaitProblem("WriteFailed").Message, "exceeded quota")
	primaries := a.recordVersions(deploymentKind)
	copies := a.recordVersions(configMapKind)

	approve()
	a.awaitPhase(v1beta1.PhasePromoting)
	a.deleteObject(quotaKind, "team")
	a.awaitRun(1, v1beta1.OutcomePromoted)
	name := a.settingsCopy()
	made := a.awaitVersion(copies, name, "was logged", func(objectVersion) bool { return true })
	given := a.awaitVersion(primaries, "web-primary", "reads the copy", func(v objectVersion) bool {
		text, err := v.MarshalJSON()
		return err == nil && strings.Contains(string(text), name)
	})
	assert.Equal(t, "whether the copy came first", made.order < given.order, true)
}

// awaitWitnesses waits until Secret "token" has witnesses, and none has outlasted its copy.
func (a *app) awaitWitnesses() {
	a.t.Helper()
	assert.Eventually(a.t, waitLimit, func() error {
		var got, want []string
		for _, u := range a.generated(secretKind) {
			if revision.IsWitness(u.GetName()) {
				got = append(got, u.GetName())
				continue
			}
			copied := revision.Config{ConfigName: workload.ConfigName{Name: "token"}, Copy: u.GetName()}
			want = append(want, revision.Secrets{Canary: a.canary}.WitnessName(copied))
		}
		stray := slices.ContainsFunc(got, func(name string) bool { return !slices.Contains(want, name) })
		return assert.ErrorUnless(len(got) > 0 && !stray, "the witnesses are %v, want some of %v", got, want)
	})
}

// restartOwnController returns once a new controller, which remembers nothing, has found nothing to release.
func (a *app) restartOwnController() {
	a.t.Helper()
	assert.Must(a.t, a.controller.Stop())
	a.startOwnController()
	a.setSuspended(true)
	a.setSuspended(false)
	a.pluginExits(cli.ExitOK, "wait", "web")
}

func TestCopiesAndRevisionsThatAPolicyAltersAreStillOurs(t *testing.T) {
	t.Parallel()
	a := newAppOn(t, privateCluster(t, sandbox.Options{})).makeFast()
	a.startOwnController()
	var stamps atomic.Int64
	a.mutate(func(r *admissionv1.AdmissionRequest) jsonPatch {
		if r.Operation != admissionv1.Create || !strings.Contains(string(r.Object.Raw), "haldane.dev/canary") {
			return nil
		}
		stamp := strconv.FormatInt(stamps.Add(1), 10)
		patch := jsonPatch{
			{"add", "/metadata/labels/stamp", stamp},
			{"add", "/metadata/annotations", map[string]string{"stamp": stamp}},
			{"add", "/data/STAMP", base64.StdEncoding.EncodeToString([]byte(stamp))},
			{"add", "/data/OWN", base64.StdEncoding.EncodeToString([]byte("the policy's"))},
		}
		if r.Kind.Kind == "ControllerRevision" {
			patch[1] = jsonPatchOp{"add", "/data/source/metadata/annotations", map[string]string{"stamp": stamp}}
		}
		return patch
	}, "configmaps", "secrets", "controllerrevisions")
	pass := a.addSwitch(v1beta1.RolloutHook)
	pass.Store(true)
	a.readSettings()
	a.readToken()
	a.install(settingsWithMessage("1"), opaqueSecret("token", "", "MESSAGE: first, OWN: original"),
		a.ingressRoute("TraefikService"))
	a.awaitWitnesses()
	a.patchObject(secretKind, "token", "metadata: {labels: {synced: again}}")
	a.restartOwnController()
	a.assertRunCount(0)

	a.apply(settingsWithMessage("2"))
	a.awaitRun(1, v1beta1.OutcomePromoted)

	pass.Store(false)
	a.deployTogether(func() {
		a.setKey("MODE", "rejected")
		a.push("2")
	})
	a.awaitRun(2, v1beta1.OutcomeRolledBack)
	a.setKey("MESSAGE", "second")
	a.awaitServed("second")
	a.awaitStatus("the end of the rotation", func(s v1beta1.CanaryStatus) bool {
		return s.Rotation == nil && s.Phase == v1beta1.PhaseFailed
	})
	assert.Equal(t, "the problems", a.liveCanary().Status.Problems, nil)
	assert.Equal(t, "the revisions", len(a.generated(revisionKind)), 5)
	a.assertRunCount(2)
	a.awaitWitnesses()
}

// count returns how many objects of a kind the namespace has.
func (a *app) count(kind objectKind) int {
	a.t.Helper()
	list, err := a.objects(kind).List(a.t.Context(), metav1.ListOptions{})
	assert.Must(a.t, err)
	return len(list.Items)
}

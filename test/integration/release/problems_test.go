package release

import (
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

// requestsWhere returns the controller's requests, watches aside, for which keep holds.
func (a *app) requestsWhere(keep func(sandbox.Request) bool) []sandbox.Request {
	a.t.Helper()
	requests, err := a.Requests()
	assert.Must(a.t, err)
	return slices.DeleteFunc(requests, func(r sandbox.Request) bool { return r.Verb == "watch" || !keep(r) })
}

func TestAProblemIsReportedTouchesNothingAndClearsWhenMended(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		reason, text string
		// cause sets the problem up, before the Canary is applied, and returns its cure.
		cause func(*app) (mend func())
	}{
		"a missing target": {"TargetNotFound", "/web not found", func(a *app) func() {
			return func() { a.applyObject(a.deployment) }
		}},
		"a name too long": {"NameTooLong", "set spec.service.name", func(a *app) func() {
			a.applyObject(a.deployment)
			a.canary.Spec.Service.Name = strings.Repeat("w", 56)
			return func() { a.canary.Spec.Service.Name = strings.Repeat("w", 55) }
		}},
		"an unsupported provider": {"Unsupported", "App Mesh is not served", func(a *app) func() {
			a.applyObject(a.deployment)
			a.canary.Spec.Provider = "appmesh:v1beta2"
			return func() { a.canary.Spec.Provider = "" }
		}},
		"a foreign primary": {"NameTaken", "/web-primary exists and is not this Canary's", func(a *app) func() {
			a.applyObject(a.deployment)
			a.applyObject(a.neighbour("web-primary").deployment)
			return func() {
				assert.Must(a.t, a.Client.AppsV1().Deployments(a.namespace).Delete(a.t.Context(), "web-primary",
					metav1.DeleteOptions{}))
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t).skipDrain()
			mend := c.cause(a)
			a.applyObject(a.canary)
			assert.Contains(t, a.awaitProblem(c.reason).Message, c.text)
			a.awaitEvent(c.text)
			assert.Equal(t, "writes to anything but the status and Events",
				a.requestsWhere(func(r sandbox.Request) bool {
					return r.Namespace == a.namespace && r.IsWrite() && r.Resource != "events" &&
						r.Subresource != "status"
				}), []sandbox.Request{})

			mend()
			a.applyObject(a.canary)
			assert.Equal(t, "the problems", a.awaitPhase(v1beta1.PhaseInitialized).Problems, nil)
			a.awaitPrimary("1", 2)
		})
	}
}

func TestASecondCanaryOnOneTargetWaitsForTheFirstToGo(t *testing.T) {
	a := newApp(t).skipDrain()
	a.install()
	a.awaitParked()
	before := a.inventory()
	second := a.neighbour("another").skipDrain()
	second.canary.Spec.TargetRef.Name = a.name
	second.applyObject(second.canary)
	assert.Contains(t, second.awaitProblem("TargetTaken").Message, "Canary "+a.namespace+"/web already releases")
	second.awaitEvent("delete one of the two Canaries")
	assert.Equal(t, "the objects", a.inventory(), before)

	a.push("2")
	a.awaitRun(1, v1beta1.OutcomePromoted)
	assert.Equal(t, "the second Canary's phases", second.statuses.phases(),
		[]v1beta1.CanaryPhase{v1beta1.PhaseInitializing})
	a.awaitParked()

	assert.Must(t, a.canaries.FlaggerV1beta1().Canaries(a.namespace).Delete(t.Context(), a.name,
		metav1.DeleteOptions{}))
	assert.Equal(t, "the problems", second.awaitPhase(v1beta1.PhaseInitialized).Problems, nil)
	a.awaitPrimary("2", 2)
}

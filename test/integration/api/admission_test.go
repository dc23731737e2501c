package api_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/checkout"
)

// authorRoles lets three users write Canaries and CanaryPolicies. The user local may also create Jobs and get the
// Secrets a and b in the test's namespace, and global may in every namespace.
const authorRoles = `
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: writes}, rules: [
  {apiGroups: [flagger.app, haldane.dev], resources: [canaries, canarypolicies], verbs: [create, update]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: runs}, rules: [
  {apiGroups: [batch], resources: [jobs], verbs: [create]},
  {apiGroups: [""], resources: [secrets], resourceNames: [a, b], verbs: [get]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: runs},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: runs}, subjects: [{kind: User, name: local}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: runs},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: runs}, subjects: [{kind: User, name: global}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: writes},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: writes},
 subjects: [{kind: User, name: author}, {kind: User, name: local}, {kind: User, name: global}]}`

const (
	specHook     = "{name: a, job: {spec: {parallelism: 1}}}"
	revisionHook = "{name: a, job: {fromRevision: {command: [migrate]}}}"
)

func secretHook(name string) string {
	return "{name: a, url: 'http://hook.test', headersSecretRef: {name: " + name + "}}"
}

// hookPlaces gives an object for each place where hooks can stand.
var hookPlaces = map[string]func(hooks string) manifest{
	"Canary":      func(hooks string) manifest { return analysis("webhooks: [" + hooks + "]") },
	"Canary step": func(hooks string) manifest { return strategy("steps: [{}, {webhooks: [" + hooks + "]}]") },
	"policy":      func(hooks string) manifest { return policy("analysis: {webhooks: [" + hooks + "]}") },
	"policy step": func(hooks string) manifest {
		return policy("analysis: {steps: [{}, {webhooks: [" + hooks + "]}]}")
	},
}

// authors writes as any user, under the policies job-author and secret-reader.
type authors struct{ space }

func newAuthors(t *testing.T) authors {
	t.Helper()
	a := authors{newSpace(t, cluster)}
	assert.Must(t, cluster.Apply(t.Context(), a.name, authorRoles))
	for name, hook := range map[string]string{"job-author": specHook, "secret-reader": secretHook("a")} {
		text, err := os.ReadFile(checkout.Path(t, "artifacts/policies/"+name+".yaml"))
		assert.Must(t, err)
		assert.Must(t, cluster.Apply(t.Context(), a.name, string(text)))
		assert.Eventually(t, time.Minute, func() error {
			err := a.as("author").try(t, hookPlaces["Canary"](hook).object(t))
			return assert.ErrorUnless(strings.Contains(fmt.Sprint(err), "and so may not"), "%s: got %v", name, err)
		})
	}
	return a
}

func (a authors) as(user string) space {
	config := rest.CopyConfig(cluster.Config)
	config.Impersonate.UserName = user
	return space{name: a.name, client: dynamic.NewForConfigOrDie(config)}
}

// stored keeps an object until the test ends. It returns the server's verdict on a user's edit of that.
func (a authors) stored(t *testing.T, m manifest) func(user string, edited manifest) error {
	t.Helper()
	object, err := a.create(t, m.object(t))
	assert.Must(t, err)
	objects := a.resource(object)
	assert.Cleanup(t, func() error {
		return objects.Delete(context.Background(), object.GetName(), metav1.DeleteOptions{})
	})
	return func(user string, edited manifest) error {
		object.Object["spec"] = edited.object(t).Object["spec"]
		_, err := a.as(user).resource(object).Update(t.Context(), object,
			metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}
}

func TestAHookNeedsItsAuthorsRightsWhereverItStands(t *testing.T) {
	a := newAuthors(t)
	for name, place := range hookPlaces {
		t.Run(name, func(t *testing.T) { a.checkPlace(t, place) })
	}
	t.Run("edits around a hook", a.checkEdits)
	t.Run("the most hooks", a.checkCost)
}

func (a authors) checkPlace(t *testing.T, place func(string) manifest) {
	t.Helper()
	enough, tooLittle, where := "local", "author", " in namespace "+a.name
	if place("").kind == "CanaryPolicy" {
		enough, tooLittle, where = "global", "local", " in all namespaces"
	}
	try := func(user, hooks string) error { return a.as(user).try(t, place(hooks).object(t)) }
	const plain = "{name: b, url: 'http://hook.test'}, {name: c, job: {cronJobRef: {name: tests}}}, "
	assert.Must(t, try("author", plain))
	for hook, refusal := range map[string]string{
		specHook: "create Jobs", revisionHook: "create Jobs", secretHook("a"): "get Secret a",
	} {
		refusal = tooLittle + " may not " + refusal + where
		assert.ErrorContains(t, try(tooLittle, plain+hook), refusal)
		assert.Must(t, try(enough, plain+hook))
		t.Run("stored", func(t *testing.T) {
			edit := a.stored(t, place(hook))
			assert.Must(t, edit(tooLittle, place(plain+hook)))
			assert.Must(t, edit(tooLittle, place("")))
			assert.ErrorContains(t, edit(tooLittle, place("{retries: 9, "+hook[1:])), refusal)
		})
	}
	assert.ErrorContains(t, try(enough, secretHook("a")+", "+secretHook("hush")), "Secret a or hush"+where)
}

func (a authors) checkEdits(t *testing.T) {
	const retarget = "targetRef: {name: other}, "
	for _, place := range []string{"Canary", "Canary step"} {
		for hook, refused := range map[string]bool{revisionHook: true, specHook: false} {
			t.Run("another target", func(t *testing.T) {
				m := hookPlaces[place](hook)
				err := a.stored(t, m)("author", canary(retarget+m.edit))
				if refused {
					assert.ErrorContains(t, err, "author may not create Jobs")
				} else {
					assert.Must(t, err)
				}
			})
		}
	}

	inStep := func(hook string) string { return "{webhooks: [" + hook + "]}, " }
	guarded := inStep(revisionHook) + inStep(secretHook("hush"))
	edit := a.stored(t, strategy("steps: ["+guarded+"]"))
	assert.Must(t, edit("author", strategy("steps: [{weight: 1}, "+guarded+"]")))
	// The Secrets of all lists count together.
	spread := func(last string) manifest {
		return strategy("webhooks: [" + secretHook("a") + "], steps: [" + guarded + inStep(secretHook("b")) +
			inStep(secretHook(last)) + "]")
	}
	assert.Must(t, edit("local", spread("a")))
	assert.ErrorContains(t, edit("local", spread("c")), "two at a time")
}

// checkCost has each hook compared with every stored one, which must stay within the API server's limit.
func (a authors) checkCost(t *testing.T) {
	for _, hook := range []string{revisionHook, secretHook("a")} {
		t.Run("", func(t *testing.T) {
			full := func(own, last string) manifest {
				steps := items(49, "{webhooks: "+list(10, own)+"}") + ", {webhooks: " + list(10, last) + "}"
				return strategy("webhooks: " + list(256, last) + ", steps: [" + steps + "]")
			}
			other := "{retries: 1, " + hook[1:]
			edit := a.stored(t, full(other, hook))
			assert.Must(t, edit("author", full(hook, hook)))
			changed := "{retries: 2, " + hook[1:]
			assert.Must(t, edit("local", full(changed, changed)))
			assert.ErrorContains(t, edit("author", full(changed, changed)), "and so may not")
		})
	}
}

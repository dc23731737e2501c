package snapshot

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
)

func TestAnIngressThatServesAnotherCanaryIsNamedAsSuch(t *testing.T) {
	w := observe(t, refusing{}, target,
		`{kind: Ingress, metadata: {namespace: shop, name: front}, spec: {defaultBackend: {service: {name: web}}}}`,
		`{kind: Ingress, metadata: {namespace: shop, name: front-canary, labels: {`+kube.CanaryLabel+`: api}}, spec: {}}`,
		fmt.Sprintf(canaryOf, "nginx, ingressRef: {name: front}", "", "stepWeight: 10"))
	if got := fmt.Sprint(w.Observation.Problems); !hasProblem(w, "NameTaken") || !strings.Contains(got, "an Ingress of their own") {
		t.Errorf("the problems are %s", got)
	}
}

// Knative applies no route that names a revision which is not ready, so such a tag would hold a rollback.
func TestAKnativeTagIsSetAsideWhileItsRevisionIsNotReady(t *testing.T) {
	const (
		canary = `{kind: Canary, metadata: {namespace: shop, name: web, uid: u}, status: {promotedRevision: web-1},
  spec: {provider: knative, targetRef: {apiVersion: serving.knative.dev/v1, kind: Service, name: web}, analysis: {stepWeight: 10}}}`
		service = `{kind: Service, metadata: {namespace: shop, name: web, annotations: {flagger.app/primary-revision: web-1, %s}},
  spec: {traffic: [{latestRevision: true, percent: 10}, {revisionName: web-1, percent: 90}, %s]},
  status: {latestCreatedRevisionName: web-2, latestReadyRevisionName: web-2}}`
		revision = `{kind: Revision, metadata: {namespace: shop, name: %s}, status: {conditions: [{type: Ready, status: %q}]}}`

		tag    = `{"tag":"next","latestRevision":true,"percent":0}`
		record = `haldane.dev/tags: '[` + tag + `]'`
	)
	for name, c := range map[string]struct {
		annotation, entry, ready string
		intent                   rollout.Intent
		routed, recorded         bool
	}{
		"a rollback":           {entry: tag, ready: "False", recorded: true},
		"ready again":          {annotation: record, ready: "True", routed: true},
		"handed back":          {annotation: record, ready: "False", intent: rollout.Intent{HandBack: rollout.RestoreTraffic}, routed: true},
		"the user put it back": {annotation: record, entry: tag, ready: "True", routed: true},
	} {
		w := observe(t, refusing{}, canary, fmt.Sprintf(service, c.annotation, c.entry),
			fmt.Sprintf(revision, "web-1", "True"), fmt.Sprintf(revision, "web-2", c.ready))
		c.intent.Routed, c.intent.Revision = true, "web-1"
		patch := w.renderKnative(c.intent)[0].Patch
		traffic, err := json.Marshal(kube.Field(patch, "spec")["traffic"])
		if err != nil {
			t.Fatal(err)
		}
		written, changed := kube.Field(patch, "metadata", "annotations")["haldane.dev/tags"]
		if (strings.Count(string(traffic), `"next"`) == 1) != c.routed || !changed || (written == "["+tag+"]") != c.recorded {
			t.Errorf("%s: the patch is %v", name, patch)
		}
	}
}

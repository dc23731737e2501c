package kube

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAReplacementKeepsWhatOthersSetOutsideTheWantedFields(t *testing.T) {
	live := object(t, `{metadata: {labels: {old: x, theirs: x}, ownerReferences: [{kind: App, name: a, uid: "1"}],
		managedFields: [
			{manager: haldane, fieldsV1: {"f:metadata": {"f:labels": {"f:old": {}}}, "f:spec": {"f:old": {}}}},
			{manager: kubectl, fieldsV1: {"f:metadata": {"f:labels": {"f:theirs": {}}},
				"f:spec": {"f:paused": {}, "f:template": {"f:added": {}}}}}]},
		spec: {replicas: 3, paused: true, old: 1, template: {image: a, added: x}}}`)
	wanted := object(t, `{metadata: {labels: {new: x}}, spec: {template: {image: b}}}`)
	want := object(t, `{metadata: {labels: {new: x, theirs: x},
		ownerReferences: [{apiVersion: "", kind: App, name: a, uid: "1"}]},
		spec: {replicas: 3, paused: true, template: {image: b}}}`)
	got := replaced(live, wanted)
	got.SetManagedFields(nil)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the object (-want +got):\n%s", diff)
	}
}

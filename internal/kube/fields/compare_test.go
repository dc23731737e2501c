package fields

import (
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestWhatAdmissionAltersIsToldFromDrift(t *testing.T) {
	const sent = `{stamp: "1", containers: [{name: app, image: "app:1", args: [a]}]}`
	// A dry run stamps anew, moves the image to a mirror and adds a sidecar.
	const admitted = `{stamp: "3", containers: [{name: sidecar}, {name: app, image: "mirror/app:1", args: [a]}]}`
	for live, want := range map[string]bool{
		sent: true,
		`{stamp: "2", containers: [{name: sidecar}, {name: app, image: "mirror/app:1", args: [a]}]}`: true,
		`{stamp: "2", containers: [{name: sidecar}, {name: app, image: "mirror/app:1", args: [b]}]}`: false,
		`{stamp: "2", containers: [{name: sidecar}, {name: app, image: "mirror/app:1"}]}`:            false,
		`{stamp: "2", containers: [{name: sidecar}]}`:                                                false,
	} {
		var parsed [3]map[string]any
		for i, text := range []string{live, sent, admitted} {
			assert.Must(t, yaml.Unmarshal([]byte(text), &parsed[i]))
		}
		if got := Keeps(parsed[0], parsed[1], parsed[2]); got != want {
			t.Errorf("%s: got %t, want %t", live, got, want)
		}
	}
}

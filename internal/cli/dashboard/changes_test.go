package dashboard

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestTemplatesAreComparedByNameWithImagesFirst(t *testing.T) {
	parse := func(text string) (template workload.Template) {
		assert.Must(t, yaml.Unmarshal([]byte(text), &template))
		return template
	}
	before := parse(
		`spec: {hostPID: null, containers: [{name: app, image: "app:1", args: [a], env: [{name: B, value: ` +
			`b}, {name: C}]}], tolerations: [{key: x}]}`)
	after := parse(`spec: {containers: [{name: app, image: "app:2", args: [a, b], env: [{name: A, value: ""}, {name: ` +
		`B, value: b}, {name: B, value: c}]}], tolerations: [{key: z}]}`)
	assert.Equal(t, "templateChanges(before, after)", templateChanges(before, after), []change{
		{Path: "containers[app].image", Before: new("app:1"), After: new("app:2")},
		{Path: "containers[app].args", Before: new(`["a"]`), After: new(`["a","b"]`)},
		{Path: "containers[app].env[#2].name", After: new("B")},
		{Path: "containers[app].env[#2].value", After: new("c")},
		{Path: "containers[app].env[A].value", After: new("")},
		{Path: "containers[app].env[C]", Before: new("{}")},
		{Path: "tolerations[#0].key", Before: new("x"), After: new("z")},
	})
}

func config(kind workload.ConfigKind, name, hash string) revision.Config {
	return revision.Config{ConfigName: workload.ConfigName{Kind: kind, Name: name}, Hash: hash, Copy: name + hash}
}

func TestConfigMapsAreComparedAndSecretsAreNeverRead(t *testing.T) {
	const configMap, secret = workload.ConfigMap, workload.Secret
	copies := map[string]jsonObject{
		"app1": {"file": "a\nb\nc\n"}, "app2": {"file": "a\nB\nc\n", "long": strings.Repeat("€", valueLimit)},
		"hidden1": nil, "hidden2": nil,
	}
	got := configChanges(
		[]revision.Config{config(configMap, "app", "1"), config(configMap, "hidden", "1"), config(secret, "db",
			"1"), config(secret, "same", "1"), config(secret, "old", "1")},
		[]revision.Config{config(configMap, "app", "2"), config(configMap, "hidden", "2"), config(secret, "db",
			"2"), config(secret, "same", "1"), config(configMap, "old", "1")},
		func(name string) jsonObject {
			data, expected := copies[name]
			if !expected {
				t.Errorf("%s was read", name)
			}
			return data
		})
	assert.Equal(t, "the result", got, []change{
		{Path: "ConfigMap app: file", Before: new("b\n"), After: new("B\n")},
		{Path: "ConfigMap app: long", After: new(strings.Repeat("€", valueLimit/3) + "…")},
		{Path: "ConfigMap hidden", Note: "Its data changed, and its stored copies could not be read."},
		{Path: "Secret db", Note: "Its data changed. The dashboard does not read Secrets."},
		{Path: "ConfigMap old", Note: "Added."},
		{Path: "Secret old", Note: "Removed."},
	})
}

func TestUndoSaysWhatItWouldChange(t *testing.T) {
	with := func(id, secret, settings string) *revision.Stored {
		return &revision.Stored{View: revision.Revision{
			ID: id, Sources: []string{"same"},
			Configs: []revision.Config{config(workload.ConfigMap, "app", settings), config(workload.Secret,
				"db", secret)},
		}}
	}
	got := undoables(revision.Set{with("older", "1", "1"), with("rotated", "1", "2"), with("promoted", "2", "2")},
		"promoted")
	assert.Equal(t, "the result", got, map[string]undoable{"older": {Changes: []string{
		"ConfigMap app goes back to its earlier data", "Secret db keeps the data that production has now",
	}}})
}

package revision

import (
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/workload"
)

var login = workload.ConfigName{Kind: workload.Secret, Name: "login"}

func secretsOf(objects ...*kube.Cached[Content]) Secrets {
	return Secrets{Canary: canaryNamed("web"), Get: func(name string) *kube.Cached[Content] {
		for _, object := range objects {
			if object.Name == name {
				return object
			}
		}
		return nil
	}}
}

func loginAt(t *testing.T, identity, password string) *kube.Cached[Content] {
	t.Helper()
	return cachedConfig(t, "{kind: Secret, metadata: {name: login, "+identity+"}, data: {a: "+password+"}}")
}

func storedWith(config Config) *Stored {
	return Revisions.Trim(encode(canaryNamed("web"), Data{ID: "a", Configs: []Config{config}}, 1))
}

func TestWhatIsStoredOfASecretFollowsFromItsObjectAndNotFromItsData(t *testing.T) {
	stored := func(identity, password string) string {
		source := Source{Configs: []Config{secretsOf().ConfigOf(login, loginAt(t, identity, password))}}
		return string(kube.JSON(encode(canaryNamed("web"), Data{ID: source.newID(nil), Configs: source.Configs}, 1)))
	}
	if a, b := stored("uid: here", "weak"), stored("uid: here", "strong"); a != b {
		t.Errorf("the data shows: %s differs from %s", a, b)
	}
	if a := stored("uid: here", "weak"); a == stored("uid: there", "weak") {
		t.Errorf("two clusters store %s", a)
	}
}

func TestAnIDSaysNothingOfACopyThatIsNamedAfterItsData(t *testing.T) {
	id := func(hash string) string {
		config := Config{ConfigName: login, Hash: hash, Copy: digestName(canaryNamed("web"), login, hash)}
		return Source{Configs: []Config{config}}.newID(nil)
	}
	if id("weak") != id("strong") {
		t.Error("the id follows from the data")
	}
}

func TestARevisionIsJoinedWithWhatItsCopyWasMadeOf(t *testing.T) {
	original := loginAt(t, "uid: here, resourceVersion: '1'", "weak")
	relabelled, changed := loginAt(t, "uid: here, resourceVersion: '2'", "weak"), loginAt(t, "uid: there", "other")
	config := secretsOf().ConfigOf(login, original)
	copyWith := func(data string) *kube.Cached[Content] {
		return cachedConfig(t, "{kind: Secret, metadata: {name: "+config.Copy+
			", labels: {haldane.dev/canary: web}, annotations: {haldane.dev/copied-keys: a}}, data: {"+data+"}}")
	}
	for name, c := range map[string]struct {
		secrets Secrets
		known   bool
	}{
		"the original is the version that was copied": {secretsOf(original), true},
		"the copy is there":                           {secretsOf(changed, copyWith("a: weak")), true},
		"a policy added a key to the copy":            {secretsOf(relabelled, copyWith("a: weak, b: stamp")), true},
		"the copy is gone, and the original written":  {secretsOf(relabelled), false},
	} {
		got := c.secrets.WithHashes(storedWith(config)).View.Configs[0]
		if (got == config) != c.known || got.IsUnknown() == c.known {
			t.Errorf("%s: got %+v of %+v", name, got, config)
		}
	}
}

func TestACopyThatFlaggerOverwroteStaysUnprovenInASuccessor(t *testing.T) {
	copied := cachedConfig(t,
		"{kind: Secret, metadata: {name: login-primary, ownerReferences: [{kind: Canary}]}, data: {a: b}}")
	for promoted, want := range map[string]bool{copied.View.Hash: false, "another": true} {
		old := &Stored{View: Revision{Configs: []Config{{ConfigName: login, Hash: promoted, Copy: copied.Name}}}}
		successor := storedWith(SuccessorOf(old, secretsOf(copied), true).Configs[0])
		if got := secretsOf(copied).WithHashes(successor).View.Configs[0]; got.IsUnknown() != want {
			t.Errorf("promoted with %s: got %+v", promoted, got)
		}
	}
}

func TestOnlyARevisionWithSecretsNeedsTheNewFormat(t *testing.T) {
	for kind, want := range map[workload.ConfigKind]string{
		workload.ConfigMap: `"format":1`, workload.Secret: `"format":2`,
	} {
		data := Data{Configs: []Config{{ConfigName: workload.ConfigName{Kind: kind}}}}
		if got := string(kube.JSON(encode(canaryNamed("web"), data, 1))); !strings.Contains(got, want) {
			t.Errorf("with a %s: got %s", kind, got)
		}
	}
}

package notify

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func TestResolve(t *testing.T) {
	secret := map[string][]byte{"address": []byte("https://secret.test/hunter2\n"), "token": []byte("hunter3\n")}
	spec := v1beta1.AlertProviderSpec{Type: "slack", Address: "https://spec.test"}
	want := Destination{Type: "slack", Address: "https://spec.test", Username: "flagger"}
	if got, err := Resolve(spec, secret); err != nil || got != want {
		t.Errorf("without secretRef: %v\n%s", err, cmp.Diff(want, got))
	}

	spec.SecretRef, spec.Channel, spec.Username, spec.Proxy = &v1beta1.SecretReference{Name: "chat"}, "c", "u",
		"socks5://proxy.test"
	want = Destination{
		Type: "slack", Address: "https://secret.test/hunter2", Token: "hunter3", Proxy: spec.Proxy, Channel: "c",
		Username: "u",
	}
	if got, err := Resolve(spec, secret); err != nil || got != want {
		t.Errorf("with secretRef: %v\n%s", err, cmp.Diff(want, got))
	}
	if got := fmt.Sprintf("%+v", want); got != "slack at secret.test" {
		t.Errorf("printed as %q", got)
	}
}

func TestResolveRefuses(t *testing.T) {
	ref := &v1beta1.SecretReference{Name: "chat"}
	for want, tc := range map[string]struct {
		spec           v1beta1.AlertProviderSpec
		address, token string
	}{
		"use one of discord, gchat, msteams, rocket, slack": {
			spec: v1beta1.AlertProviderSpec{Type: "irc", Address: "https://chat.test"},
		},
		"there is no address": {spec: v1beta1.AlertProviderSpec{Type: "slack"}},
		"the Secret chat has no key address": {spec: v1beta1.AlertProviderSpec{
			Type: "slack", Address: "https://chat.test", SecretRef: ref,
		}, token: "hunter2"},
		"the address is not a URL": {
			spec: v1beta1.AlertProviderSpec{Type: "slack", SecretRef: ref}, address: "chat.test/hunter2",
		},
		"the proxy is not a URL": {
			spec: v1beta1.AlertProviderSpec{Type: "slack", Address: "https://chat.test", Proxy: "u:hunter2@proxy"},
		},
		"the token has a line break": {spec: v1beta1.AlertProviderSpec{
			Type: "slack", SecretRef: ref,
		}, address: "https://chat.test", token: "a\nhunter2"},
	} {
		_, err := Resolve(tc.spec, map[string][]byte{"address": []byte(tc.address), "token": []byte(tc.token)})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q and no secret", err, want)
		}
	}
}

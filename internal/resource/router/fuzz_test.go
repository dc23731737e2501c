package router

import (
	"encoding/json"
	"net/http"
	"regexp"
	"testing"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/test/framework/fuzz"
)

// FuzzUndo restores a route that is in mid-run by a record that someone has changed.
func FuzzUndo(f *testing.F) {
	seeds := []string{
		`{"stable":"web","canary":"web-canary","added":["a"],"mirror":true,"weights":[{"hash":"HASH","were":[1,null]}]}`,
		`{"stable":"web","canary":"old","backends":{"a":{"name":"web"},"b":null},"weights":[{"hash":"HASH","were":[]}]}`,
	}
	const route = `{kind: HTTPRoute, metadata: {namespace: shop}, spec: {rules: [{backendRefs: [{name: api, port: 80}]},
		{backendRefs: [{name: web, weight: 56}, {name: web-canary, weight: 24}, {name: old, weight: 20}]}]}}`
	placeholder := regexp.MustCompile("HASH")
	fuzz.Text(f, 100, seeds, func(t *testing.T, record string) {
		live := parseObjects(t, route)[0]
		before := kube.Items(kube.Field(live.DeepCopy().Object, "spec"), "rules")
		record = placeholder.ReplaceAllString(record, kube.Hash(kube.Items(before[1], "backendRefs")))
		httpRouteKind.Restore(live, json.RawMessage(record))
		after := kube.Items(kube.Field(live.DeepCopy().Object, "spec"), "rules") // a copy panics on what is not JSON
		if len(after) != len(before) {
			t.Fatalf("the rules became %v", after)
		}
		for i, rule := range after {
			if had, has := len(kube.Items(before[i], "backendRefs")), len(kube.Items(rule, "backendRefs")); has < max(had-1, 1) {
				t.Errorf("more than the canary's backend went from %v", rule)
			}
		}
	})
}

// FuzzCookie takes a cookie from the status, which others can write.
func FuzzCookie(f *testing.F) {
	fuzz.Text(f, 100, []string{"canary=aB3-x", "a.b=c|d"}, func(t *testing.T, text string) {
		if !isCookie(text) {
			return
		}
		if parsed, err := http.ParseCookie(text); err != nil || len(parsed) != 1 || parsed[0].String() != text {
			t.Errorf("it is read as %v: %v", parsed, err)
		}
		pattern := regexp.MustCompile(cookiePattern(text))
		if !pattern.MatchString("(=; "+text+"; )=") || pattern.MatchString("x"+text) || pattern.MatchString(text+"x") {
			t.Errorf("%s does not match just this cookie", pattern)
		}
	})
}

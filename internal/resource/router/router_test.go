package router

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/fuzz"
)

func TestPodPatternTellsTheSidesApart(t *testing.T) {
	// podName is how Kubernetes names a pod after its owner.
	podName := func(owner string) string { return (owner + "-")[:min(len(owner)+1, 58)] + "x7k2p" }
	for kind, hash := range map[string]string{"Deployment": "-5d4f8b9c76", "DaemonSet": ""} {
		for length := 1; length <= 63; length++ {
			name := strings.Repeat("w", length)
			canary, primary := podName(name+hash), podName(name+"-primary"+hash)
			text, _, ok := PodPatterns(v1beta1.LocalObjectReference{Kind: kind, Name: name})
			if ok != (canary != primary) {
				t.Errorf("pods %s and %s: got a pattern: %t", canary, primary, ok)
			}
			if pattern := regexp.MustCompile("^(?:" + text + ")$"); ok &&
				(!pattern.MatchString(canary) || pattern.MatchString(primary)) {
				t.Errorf("%s must match %s and not %s", pattern, canary, primary)
			}
		}
	}
}

func TestPodPatternsTellTheSidesApartAtAnyLengthOfName(t *testing.T) {
	for _, kind := range []string{"Deployment", "DaemonSet"} {
		for length := 1; length <= 56; length++ {
			name := strings.Repeat("w", length)
			canary, primary, ok := PodPatterns(v1beta1.LocalObjectReference{Kind: kind, Name: name})
			if !ok {
				t.Fatalf("a %s with a name of %d characters has no patterns", kind, length)
			}
			for workload, want := range map[string][2]bool{name: {true, false}, name + "-primary": {false, true}} {
				prefix := workload + "-"
				if kind == "Deployment" {
					prefix += "5f7b86d9c4-"
				}
				pod := prefix[:min(len(prefix), maxPrefix)] + "x2k9z"
				matches := func(pattern string) bool {
					return regexp.MustCompile("^(?:" + pattern + ")$").MatchString(pod)
				}
				if got := [2]bool{matches(canary), matches(primary)}; got != want {
					t.Errorf("pod %s matches %s and %s: %v, want %v", pod, canary, primary, got, want)
				}
			}
		}
	}
}

func TestPatternsMeanTheSameToEveryEngine(t *testing.T) {
	prefix := ValueTest{HeaderMatch: v1beta1.HeaderMatch{Prefix: "a.b|"}}.Condition().Value
	suffix := ValueTest{HeaderMatch: v1beta1.HeaderMatch{Suffix: "|a.b"}}.Condition().Value
	for pattern, values := range map[string]map[string]bool{
		prefix: {"a.b|": true, "a.b|c": true, "xa.b|": false, "axb|": false, "": false},
		suffix: {"|a.b": true, "c|a.b": true, "|a.bx": false, "|axb": false, "": false},
		CookiePattern("a.b=v"): {
			"a.b=v": true, "x=1; a.b=v": true, "x=1;a.b=v; y=2": true,
			"xa.b=v": false, "a.b=vx": false, "axb=v": false, "x=a.b=v": false, "a.b=w; y=v": false,
		},
	} {
		searches, whole := regexp.MustCompile(pattern), regexp.MustCompile("^(?:"+pattern+")$")
		for value, want := range values {
			if searches.MatchString(value) != want || whole.MatchString(value) != want {
				t.Errorf("%s on %q: want %t", pattern, value, want)
			}
		}
	}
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
		pattern := regexp.MustCompile(CookiePattern(text))
		if !pattern.MatchString("(=; "+text+"; )=") || pattern.MatchString("x"+text) || pattern.MatchString(text+"x") {
			t.Errorf("%s does not match just this cookie", pattern)
		}
	})
}

package workload

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestThePrimarysSelectorDiffersInOneValue(t *testing.T) {
	for target, want := range map[string]string{
		"app=web":                        "app=web-primary",
		"instance=web,name=web":          "instance=web,name=web-primary",
		"app=web,name=web":               "app=web-primary,name=web",
		"app=web,app in (api,web),!gone": "app=web-primary,app in (api,web-primary),!gone",
		"team=web":                       "error: -selector-labels",
		"app=" + strings.Repeat("w", 56): "error: 1 to 55 characters",
	} {
		selector, err := metav1.ParseToLabelSelector(target)
		assert.Must(t, err)
		id, err := Identify(*selector, []string{"app", "name"})
		if fragment, refused := strings.CutPrefix(want, "error: "); refused {
			if err == nil || !strings.Contains(err.Error(), fragment) {
				t.Errorf("%s: got error %v, want one with %q", target, err, fragment)
			}
		} else if got := metav1.FormatLabelSelector(&id.Primary); got != want ||
			metav1.FormatLabelSelector(&id.Target) != target {
			t.Errorf("%s: the primary's is %s, want %s (the target's: %v, error: %v)", target, got, want,
				id.Target, err)
		}
	}
}

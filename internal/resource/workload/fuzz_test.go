package workload

import (
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/test/framework/fuzz"
)

func FuzzOnlyTheMarkOfThisVersionCounts(f *testing.F) {
	live := &Live{}
	live.UID, live.Generation, live.View.Template.Fingerprint = "u", 3, "now"
	own := versionOf(live, 3)
	seeds := []string{own + "/before", own + "/now", versionOf(live, 2) + "/before"}
	fuzz.Text(f, 200, seeds, func(t *testing.T, mark string) {
		live.Annotations = map[string]string{WroteAnnotation: mark}
		version, was, whole := strings.Cut(mark, "/")
		got, altered := AlteredFrom(live)
		if want := whole && version == own && was != "now"; altered != want || altered && got != was {
			t.Errorf("altered is %t, from %q", altered, got)
		}
	})
}

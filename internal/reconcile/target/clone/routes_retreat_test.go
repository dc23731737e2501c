package clone

import (
	"testing"

	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/test/framework/fuzz"
)

func FuzzARetreatPatchesOnlyAnnotationsAndSpec(f *testing.F) {
	seeds := []string{
		`{"annotations":{"weight":"0","cookie":null},"spec":{"rules":[{"weight":100}]},"metadata":{"finalizers":[]}}`,
		`{"annotations":{"haldane.dev/retreat":"{}"},"spec":{"a":1}}`, `{"annotations":null,"status":{}}`,
	}
	fuzz.Text(f, 300, seeds, func(t *testing.T, text string) {
		patch, ok := retreatPatch(text)
		if !ok {
			return
		}
		metadata := fields.Map(patch, "metadata")
		if delete(patch, "spec"); len(patch) != 1 || len(metadata) != 1 {
			t.Errorf("the patch has %v", patch)
		}
		// A patch whose annotations are null would remove them all.
		if value, named := fields.Map(metadata, "annotations")[retreatAnnotation]; !named || value != nil {
			t.Errorf("the patch does not remove just the retreat: %v", metadata)
		}
	})
}

package snapshot

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/test/framework/fuzz"
)

func FuzzRecord(f *testing.F) {
	read := func(annotations map[string]string) (record, bool) {
		target := &kube.Object{}
		target.Annotations = annotations
		return recordOn(target)
	}
	seeds := []string{`{"promoted":"abc","rejected":"def","replicas":3,"uid":"u","usersService":true}`}
	fuzz.Text(f, 400, seeds, func(t *testing.T, text string) {
		r, ok := read(map[string]string{recordAnnotation: text})
		if !ok {
			return
		}
		written := unstructured.Unstructured{Object: record{}.patchTo(r)}
		if again, ok := read(written.GetAnnotations()); !ok || again != r || len(again.patchTo(r)) > 0 {
			t.Errorf("%+v is read back as %+v", r, again)
		}
	})
}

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
		metadata := kube.Field(patch, "metadata")
		if delete(patch, "spec"); len(patch) != 1 || len(metadata) != 1 {
			t.Errorf("the patch has %v", patch)
		}
		// A patch whose annotations are null would remove them all.
		if value, named := kube.Field(metadata, "annotations")[retreatAnnotation]; !named || value != nil {
			t.Errorf("the patch does not remove just the retreat: %v", metadata)
		}
	})
}

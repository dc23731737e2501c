package router

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haldane-cd/haldane/internal/core/sharing"
	"github.com/haldane-cd/haldane/internal/kube"
)

// Cluster is a router's view of the user's objects. It reads caches, and a change to whatever was
// read, or looked for, brings another pass.
type Cluster interface {
	// Serves reports whether objects of a kind can be read.
	Serves(Kind) bool
	// Get returns a copy of an object, with no status and with this Canary's own changes undone.
	// The kind must be among the Kinds of some form. The error names the object and the cause.
	Get(kind Kind, namespace, name string) (*unstructured.Unstructured, error)
}

// Inspector is a Router with something to say of the user's objects. Check sees only the Canary.
type Inspector interface {
	// Inspect is as Check. It leaves out what makes Render fail.
	Inspect(Input) []Unsupported
}

// Editor is a Router that changes the user's own objects in place. An object is restored when Edit
// stops returning it, and at hand-back. Several Canaries may edit one object.
type Editor interface {
	// Edit returns objects from Input.Cluster, changed. It fails as Render does.
	Edit(Input) ([]Edit, error)
	// Restore undoes an Edit in place. Since then, others may have changed or undone any part of it.
	Restore(edited *unstructured.Unstructured, undo json.RawMessage)
}

// Edit is a user's object as a router wants it. Only its spec and annotations count.
type Edit struct {
	Object *unstructured.Unstructured
	// Undo is kept on the object, for Restore. It is nil when the object is wanted as the user has it.
	Undo json.RawMessage
}

// Restore undoes an Edit, asking the router that edits its kind.
func (k Kind) Restore(edited *unstructured.Unstructured, undo json.RawMessage) {
	for _, form := range everyForm() {
		if editor, ok := form.(Editor); ok && slices.ContainsFunc(form.Kinds(), k.SameObjects) {
			editor.Restore(edited, undo)
			return
		}
	}
}

// source returns the object that a field of the Canary names.
func source(in Input, field string, kind Kind, namespace, name string) (*unstructured.Unstructured, error) {
	object, err := in.Cluster.Get(kind, namespace, name)
	if _, unshared := errors.AsType[sharing.Error](err); unshared {
		return nil, fmt.Errorf("%s: %w", field, err)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: correct that, or %s", err, field)
	}
	return object, nil
}

// copyOf returns a user's object under another name, with its spec, and with its metadata less
// whatever would make a GitOps tool claim the copy.
func copyOf(original *unstructured.Unstructured, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: map[string]any{"spec": runtime.DeepCopyJSON(kube.Field(original.Object, "spec"))}}
	object.SetGroupVersionKind(original.GroupVersionKind())
	object.SetNamespace(original.GetNamespace())
	object.SetName(name)
	object.SetLabels(kube.Merge(kube.Everything.Inherit(original.GetLabels())))
	object.SetAnnotations(kube.Merge(kube.Everything.Inherit(original.GetAnnotations()), FluxAnnotations()))
	return object
}

// Edits returns a router's edits, if it is an Editor.
func Edits(r Router, in Input) ([]Edit, error) {
	if editor, ok := r.(Editor); ok {
		return editor.Edit(in)
	}
	return nil, nil
}

// Routable returns why a router can write no right route, or nil.
func Routable(r Router, in Input) error {
	if _, err := r.Render(in); err != nil {
		return err
	}
	_, err := Edits(r, in)
	return err
}

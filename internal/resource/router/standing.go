package router

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// StandingEditor is an Editor with edits that stay between runs.
type StandingEditor interface {
	// Retreat undoes, in place, the part of an Edit that leads to the canary. It returns the record of what stands, or nil.
	Retreat(edited *unstructured.Unstructured, undo json.RawMessage) json.RawMessage
}

// Retreat takes the canary out of an edited object, and returns the record of what is left of the edit.
func (k Kind) Retreat(edited *unstructured.Unstructured, undo json.RawMessage) json.RawMessage {
	for _, form := range everyForm() {
		if editor, ok := form.(StandingEditor); ok && slices.ContainsFunc(form.Kinds(), k.SameObjects) {
			return editor.Retreat(edited, undo)
		}
	}
	k.Restore(edited, undo)
	return nil
}

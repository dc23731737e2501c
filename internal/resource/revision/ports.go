package revision

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/workload"
)

// targetPortsAnnotation holds where a revision's pods listen. Revisions gain it when the app's ports first move.
const targetPortsAnnotation = kube.Prefix + "target-ports"

// NoteTargetPorts wants a revision to have that record.
func NoteTargetPorts(r *Stored, ports workload.TargetPorts) kube.Change {
	text, _ := json.Marshal(ports) // it is plain data
	patch := map[string]any{}
	if r.Annotations[targetPortsAnnotation] != string(text) {
		kube.Set(patch, string(text), "metadata", "annotations", targetPortsAnnotation)
	}
	return kube.Patch(Revisions.Resource, r.Meta(), patch)
}

// targetPortsOf is nil if there is no record, or none that can be read.
func targetPortsOf(u *unstructured.Unstructured) (ports workload.TargetPorts) {
	if json.Unmarshal([]byte(u.GetAnnotations()[targetPortsAnnotation]), &ports) != nil {
		return nil
	}
	return ports
}

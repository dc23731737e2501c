// Package sharing says which of another namespace's objects a Canary may use with that namespace's credentials.
package sharing

import (
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Reason is that of a problem whose cause is an Error.
const Reason = "NotShared"

// ReasonOr returns the reason for the problem that err causes.
func ReasonOr(other string, err error) string {
	if _, unshared := errors.AsType[Error](err); unshared {
		return Reason
	}
	return other
}

// Rule is the same for every kind.
type Rule struct {
	// ControllerNamespace is shared with all, but for objects that opt out. It is empty if it is not known.
	ControllerNamespace string
}

// Shared reports whether an object's owner lets every namespace use it.
func (r Rule) Shared(object metav1.Object) bool {
	if value, labelled := object.GetLabels()[v1beta1.SharedLabel]; labelled {
		return value == "true"
	}
	return object.GetNamespace() == r.ControllerNamespace
}

// Check returns an Error unless a Canary in a namespace may use an object.
// The resource is the one to give kubectl, and holds is what the object would lend.
func (r Rule) Check(namespace, kind, resource string, object metav1.Object, holds string) error {
	if object.GetNamespace() == namespace || r.Shared(object) {
		return nil
	}
	command := []string{
		"kubectl", "-n", object.GetNamespace(), "label", resource, object.GetName(), v1beta1.SharedLabel + "=true",
	}
	if _, labelled := object.GetLabels()[v1beta1.SharedLabel]; labelled {
		command = append(command, "--overwrite")
	}
	return Error(fmt.Sprintf("%s %s/%s has %s, and is not shared with other namespaces: have its owner run `%s`",
		kind, object.GetNamespace(), object.GetName(), holds, strings.Join(command, " ")))
}

// Error is for a use that lacks the owner's consent. It ends with the way to give that.
type Error string

func (e Error) Error() string { return string(e) }

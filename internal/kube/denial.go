package kube

import (
	"encoding/base64"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// denialPattern finds where the API server's words end, and those of a webhook or a policy begin.
var denialPattern = regexp.MustCompile(`denied (the )?request`)

// redactSecret cuts short a refusal that quotes a Secret, since it goes to a status that others can read.
// Only a create has the data at hand, so created is nil for any other write, whose reason is always cut.
func redactSecret(err error, r Resource, created *unstructured.Unstructured) error {
	refusal, ok := err.(*apierrors.StatusError) //nolint:errorlint // It is straight from the client.
	if !ok || r.Kind != "Secret" {
		return err
	}
	status, quotes := refusal.Status(), "quotes"
	at := denialPattern.FindStringIndex(status.Message)
	switch {
	case at == nil:
		return err
	case created == nil:
		quotes = "may quote"
	case !quotesData(status.Message[at[1]:], created):
		return err
	}
	status.Message = status.Message[:at[1]] +
		", for a reason that " + quotes + " the Secret: read it in that policy's reports or logs"
	status.Details = nil
	return &apierrors.StatusError{ErrStatus: status}
}

// quotesData passes over values so short that most texts would have them.
func quotesData(text string, secret *unstructured.Unstructured) bool {
	const shortest = 4
	data, _, _ := unstructured.NestedStringMap(secret.Object, "data")
	for _, encoded := range data {
		plain, _ := base64.StdEncoding.DecodeString(encoded)
		for piece := range strings.FieldsSeq(encoded + " " + string(plain)) {
			if len(piece) >= shortest && strings.Contains(text, piece) {
				return true
			}
		}
	}
	return false
}

// Package v1alpha1 holds the haldane.dev/v1alpha1 API, which has the kinds that Flagger lacks. The controller runs
// without their CRDs.
//
// +kubebuilder:object:generate=true
// +groupName=haldane.dev
package v1alpha1

package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// CanaryPolicy is an analysis that Canaries in any namespace take by naming it in spec.policyRef.
//
// +genclient
// +genclient:nonNamespaced
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=canarypolicies,singular=canarypolicy,scope=Cluster
// +kubebuilder:metadata:annotations={"helm.sh/resource-policy=keep","kustomize.toolkit.fluxcd.io/prune=disabled","argocd.argoproj.io/sync-options=Prune=false,Delete=false"}
// +kubebuilder:printcolumn:name=Interval,type=string,JSONPath=`.spec.analysis.interval`
// +kubebuilder:printcolumn:name=Watch,type=string,JSONPath=`.spec.analysis.watch`
// +kubebuilder:printcolumn:name=Locked,type=string,JSONPath=`.spec.locked`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type CanaryPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec has the analysis, and says which of it a Canary cannot change.
	Spec CanaryPolicySpec `json:"spec"`
}

// CanaryPolicyList is a list of CanaryPolicies.
//
// +kubebuilder:object:root=true
type CanaryPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []CanaryPolicy `json:"items"`
}

// CanaryPolicySpec has an analysis, and says which of it a Canary cannot change.
//
// +kubebuilder:validation:XValidation:rule="!has(self.analysis.stepWeight) || self.analysis.stepWeight != 0",fieldPath=".analysis.stepWeight",message="must be at least 1, or the release never advances"
// +kubebuilder:validation:XValidation:rule="!has(self.analysis.stepWeights) || (size(self.analysis.stepWeights) > 0 && self.analysis.stepWeights[0] != 0)",fieldPath=".analysis.stepWeights",message="must start with a weight of at least 1, such as [5, 25, 50]"
// +kubebuilder:validation:XValidation:rule="!has(self.analysis.iterations) || self.analysis.iterations != 0",fieldPath=".analysis.iterations",message="must be at least 1"
type CanaryPolicySpec struct {
	// analysis is as a Canary's. A reference that has no namespace is to the Canary's. Each Canary's status repeats
	// it, so put no credential in a URL or in metadata.
	Analysis v1beta1.CanaryAnalysis `json:"analysis"`

	// locked lists the fields of analysis that a Canary cannot override, whether or not the policy sets them.
	// Any of steps, iterations, stepWeight and stepWeights locks all four, and maxWeight. A Canary can still add to
	// locked metrics, webhooks and alerts. With anything locked, its skipAnalysis has no effect.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:Enum=interval;threshold;steps;watch;rollbackWindow;iterations;stepWeight;maxWeight;stepWeights;stepWeightPromotion;primaryReadyThreshold;canaryReadyThreshold;mirror;mirrorWeight;match;sessionAffinity;metrics;alerts;webhooks;manualGates;warmup;finishEarly;minRequests;evidenceTimeout;onNoData;onError;errorTimeout;gateTimeout;holdAlertAfter
	Locked []string `json:"locked,omitempty"`
}

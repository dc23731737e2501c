package v1alpha1

import (
	"iter"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// DefaultSettleTime applies to a CanaryGroup that has no settleTime.
const DefaultSettleTime = 5 * time.Second

// CanaryGroup releases Canaries of its namespace as one: in order, together, and back together.
//
// +genclient
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations={"helm.sh/resource-policy=keep","kustomize.toolkit.fluxcd.io/prune=disabled","argocd.argoproj.io/sync-options=Prune=false,Delete=false"}
// +kubebuilder:printcolumn:name=Status,type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name=Release,type=integer,JSONPath=`.status.release.id`
// +kubebuilder:printcolumn:name=Stage,type=integer,JSONPath=`.status.release.stage`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.message`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type CanaryGroup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec names the members, and the order in which they are released.
	Spec CanaryGroupSpec `json:"spec"`
	// status reports on the group, and is all that the controller remembers about it.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status CanaryGroupStatus `json:"status,omitzero"`
}

// CanaryGroupList is a list of CanaryGroups.
//
// +kubebuilder:object:root=true
type CanaryGroupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []CanaryGroup `json:"items"`
}

// CanaryGroupSpec names the members of a group, and the order in which they are released.
type CanaryGroupSpec struct {
	// stages are released in order. A stage starts once the changed members of those before it are promoted.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=50
	// +kubebuilder:validation:XValidation:rule="self.map(s, size(s.canaries)).sum() > 200 || self.all(a, self.exists_one(b, sets.intersects(a.canaries, b.canaries)))",message="a Canary is named in two stages: keep it in one"
	// +kubebuilder:validation:XValidation:rule="self.map(s, size(s.canaries)).sum() <= 200",message="a group has at most 200 members: split it"
	Stages []Stage `json:"stages"`

	// onFailure says what becomes of the members that a release has promoted, when another fails. Undo, the default,
	// takes them back in reverse order. Stop leaves them.
	// +kubebuilder:validation:Enum=Undo;Stop
	OnFailure FailurePolicy `json:"onFailure,omitempty"`

	// settleTime is how long a release waits after a change, for the rest of its deploy. The default is 5s.
	SettleTime v1beta1.Duration `json:"settleTime,omitempty"`

	// versionLabel is the key of a label on the members' workloads or their pod templates, such as
	// app.kubernetes.io/version. A release then waits until all that have it have the same value, in place of the time.
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:XValidation:rule="self.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')",message="must be the key of a label with no value, such as app.kubernetes.io/version"
	VersionLabel string `json:"versionLabel,omitempty"`
}

// Stage is members that take each step together, and are promoted together.
type Stage struct {
	// canaries names Canaries in the group's namespace.
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=50
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Canaries []string `json:"canaries"`
}

// FailurePolicy says what becomes of the members that a failed release has promoted.
type FailurePolicy string

// The policies. The empty one is Undo.
const (
	OnFailureUndo FailurePolicy = "Undo"
	OnFailureStop FailurePolicy = "Stop"
)

// Members yields the name of each member, after its stage, which counts from 1.
func (s CanaryGroupSpec) Members() iter.Seq2[int32, string] {
	return func(yield func(int32, string) bool) {
		var number int32
		for _, stage := range s.Stages {
			number++
			for _, name := range stage.Canaries {
				if !yield(number, name) {
					return
				}
			}
		}
	}
}

// SettleTime is spec.settleTime, or its default.
func (g *CanaryGroup) SettleTime() time.Duration { return g.Spec.SettleTime.Or(DefaultSettleTime) }

// PendingCommand returns the command that is yet to be acknowledged, or nil if there is none.
func (g *CanaryGroup) PendingCommand() (*v1beta1.Command, error) {
	return v1beta1.PendingCommand(g, g.Status.Commands)
}

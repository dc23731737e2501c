package workload

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-cd/haldane/internal/kube/fields"
)

// Identity is how the pods of the two sides are told apart: by the value of one label.
type Identity struct {
	// Key and Value are that label on the target's pods.
	Key, Value      string
	Target, Primary metav1.LabelSelector
	// SplitLabel, if set, is the value of SplitLabelKey on both sides.
	SplitLabel string
}

// Identify picks the first of keys that a target's selector has. The primary's selector is the
// target's whole selector, with only that label's value changed.
func Identify(selector metav1.LabelSelector, keys []string) (Identity, error) {
	for _, key := range keys {
		value, ok := selector.MatchLabels[key]
		if !ok {
			continue
		}
		if len(validation.IsValidLabelValue(value+Suffix)) > 0 {
			return Identity{}, fmt.Errorf("label %s=%s is not a valid label once it gains %q: use a value of 1 to %d "+
				"characters", key, value, Suffix, validation.LabelValueMaxLength-len(Suffix))
		}
		id := Identity{Key: key, Value: value, Target: selector, Primary: *selector.DeepCopy()}
		id.Primary.MatchLabels[key] = value + Suffix
		for _, e := range id.Primary.MatchExpressions {
			for i := range e.Values {
				if e.Key == key && e.Values[i] == value {
					e.Values[i] += Suffix
				}
			}
		}
		return id, nil
	}
	return Identity{}, fmt.Errorf("spec.selector.matchLabels has none of %s: select on one of them, "+
		"or add its key to the controller's -selector-labels", strings.Join(keys, ", "))
}

// IdentifyPrimary works back from a primary's selector, for when its target is gone. Key is
// empty if none of keys fits.
func IdentifyPrimary(selector metav1.LabelSelector, keys []string) Identity {
	for _, key := range keys {
		if value, ok := strings.CutSuffix(selector.MatchLabels[key], Suffix); ok {
			labels := fields.Merge(selector.MatchLabels, map[string]string{key: value})
			return Identity{
				Key: key, Value: value, Target: metav1.LabelSelector{MatchLabels: labels}, Primary: selector,
			}
		}
	}
	return Identity{Primary: selector}
}

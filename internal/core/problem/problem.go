// Package problem words what is wrong with a Canary for its status. A message names the
// object, the cause and the way out. Each function is named for the problem's effect.
package problem

import (
	"fmt"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Notice stops nothing.
func Notice(reason, format string, args ...any) v1beta1.Problem {
	return v1beta1.Problem{Effect: v1beta1.EffectNone, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// NoNewRun keeps a run from starting.
func NoNewRun(reason, format string, args ...any) v1beta1.Problem {
	return v1beta1.Problem{Effect: v1beta1.EffectNoNewRun, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// NoRun also withdraws a run under way, and holds initialization.
func NoRun(reason, format string, args ...any) v1beta1.Problem {
	return v1beta1.Problem{Effect: v1beta1.EffectNoRun, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Halt forbids every write.
func Halt(reason, format string, args ...any) v1beta1.Problem {
	return v1beta1.Problem{Effect: v1beta1.EffectHalt, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

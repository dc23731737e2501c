package rollout_test

import (
	"testing"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func TestOnlyARoundThatEndsTheRunAlarms(t *testing.T) {
	for name, test := range map[string]struct {
		metric       v1beta1.CanaryMetric
		result       v1beta1.CheckResult
		failedBefore int32
		want         bool
	}{
		"the last failure": {result: v1beta1.CheckFail, failedBefore: 1, want: true},
		"an earlier one":   {result: v1beta1.CheckFail},
		"a pass":           {result: v1beta1.CheckPass, failedBefore: 1},
		"no data":          {result: v1beta1.CheckNoData, failedBefore: 1, want: true},
		"no data that holds": {metric: v1beta1.CanaryMetric{OnNoData: v1beta1.NoDataHold},
			result: v1beta1.CheckNoData, failedBefore: 1},
		"an error": {result: v1beta1.CheckError, failedBefore: 1},
		"an error that counts": {metric: v1beta1.CanaryMetric{OnError: v1beta1.ErrorFail}, result: v1beta1.CheckError,
			failedBefore: 1, want: true},
	} {
		c := &v1beta1.Canary{}
		c.Spec.Analysis = v1beta1.CanaryAnalysis{Threshold: 2, Metrics: []v1beta1.CanaryMetric{test.metric}}
		c.Status.FailedChecks = test.failedBefore
		result := rollout.Result{Checks: []v1beta1.CheckStatus{{Result: test.result}}}
		if got := (rollout.Task{Hook: v1beta1.RolloutHook, Measure: true}).IsUrgent(c, result); got != test.want {
			t.Errorf("%s alarms: %t", name, got)
		}
	}
}

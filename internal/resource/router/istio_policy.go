package router

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// istioPolicy returns spec.service.trafficPolicy in a form that Istio's CRD accepts, or nil if there is none.
func istioPolicy(service *v1beta1.CanaryService, r *report) *v1beta1.TrafficPolicy {
	policy := service.TrafficPolicy.DeepCopy()
	if policy == nil {
		return nil
	}
	duration := func(field string, text *string) { *text = istioDuration("trafficPolicy."+field, *text, r) }
	if pool := policy.ConnectionPool; pool != nil && pool.HTTP != nil {
		duration("connectionPool.http.idleTimeout", &pool.HTTP.IdleTimeout)
	}
	if outliers := policy.OutlierDetection; outliers != nil {
		duration("outlierDetection.interval", &outliers.Interval)
		duration("outlierDetection.baseEjectionTime", &outliers.BaseEjectionTime)
	}
	if balancer := policy.LoadBalancer; balancer != nil {
		duration("loadBalancer.warmupDurationSecs", &balancer.WarmupDurationSecs)
		if hash := balancer.ConsistentHash; hash != nil && hash.HTTPCookie != nil && hash.HTTPCookie.Name == "" {
			r.block(errors.New("spec.service.trafficPolicy.loadBalancer.consistentHash.httpCookie has no name: give it one"))
		}
	}
	return policy
}

// istioTimeout leaves out a timeout of zero, which the CRD refuses and which is Istio's default.
func istioTimeout(field, text string, r *report) string {
	if timeout, err := time.ParseDuration(text); err == nil && timeout == 0 {
		return ""
	}
	return istioDuration(field, text, r)
}

// istioDuration returns a duration as it is written, or in seconds if it counts days, which the CRD cannot.
func istioDuration(field, text string, r *report) string {
	if duration, err := time.ParseDuration(text); text == "" || err == nil && duration >= time.Millisecond {
		return text
	}
	seconds, ok := parseSeconds(text)
	if !ok || seconds < 1 {
		r.block(fmt.Errorf("spec.service.%s %q is not a duration of 1ms or more, as Istio needs: write it like 500ms, 30s or 24h", field, text))
	}
	return strconv.FormatFloat(seconds, 'f', -1, 64) + "s"
}

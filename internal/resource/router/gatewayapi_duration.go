package router

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// defaultCORSMaxAge is the number of seconds that the CRD would fill in.
const defaultCORSMaxAge = 5

// gatewayDuration is the form that the CRD accepts.
var gatewayDuration = regexp.MustCompile(`^([0-9]{1,5}(h|m|s|ms)){1,4}$`)

func routeTimeouts(service *v1beta1.CanaryService, r *report) *gatewayv1.HTTPRouteTimeouts {
	timeout := func(field, text string) *gatewayv1.Duration {
		if text != "" && !gatewayDuration.MatchString(text) {
			r.block(fmt.Errorf("spec.service.%s %q is not a Gateway API duration: use whole numbers of h, m, s and ms, such as 1s500ms", field, text))
		}
		return unlessZero(gatewayv1.Duration(text))
	}
	return unlessZero(gatewayv1.HTTPRouteTimeouts{
		Request:        timeout("timeout", service.Timeout),
		BackendRequest: timeout("backendTimeout", service.BackendTimeout),
	})
}

func corsMaxAge(text string, r *report) int32 {
	if text == "" {
		return defaultCORSMaxAge
	}
	seconds, ok := parseSeconds(text)
	if !ok {
		r.note("spec.service.corsPolicy.maxAge %q is not a duration, so %ds is used: write it like 10m, 24h or 7d", text, defaultCORSMaxAge)
		return defaultCORSMaxAge
	}
	return int32(min(max(seconds, 1), math.MaxInt32))
}

// parseSeconds reads a Go duration that may begin with a number of days.
func parseSeconds(text string) (float64, bool) {
	days, rest, hasDays := strings.Cut(text, "d")
	switch {
	case !hasDays:
		days, rest = "0", text
	case rest == "":
		rest = "0s"
	}
	count, daysErr := strconv.ParseUint(days, 10, 32)
	duration, restErr := time.ParseDuration(rest)
	return float64(count)*24*60*60 + duration.Seconds(), daysErr == nil && restErr == nil && duration >= 0
}

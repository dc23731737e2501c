package rollout

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// sticky reports whether clients are pinned to a side by cookie.
func (d *decision) sticky() bool {
	return d.canary.Spec.Analysis.SessionAffinity != nil && d.obs.Route.Sticks && StrategyOf(d.canary, d.obs.Route.Features) == v1beta1.StrategyWeighted
}

// bakeCookies keeps a canary cookie for exactly as long as the canary has a weight. Each is new,
// so that a client pinned to one revision is never carried over to the next.
func (d *decision) bakeCookies() {
	s, affinity := &d.Status, d.canary.Spec.Analysis.SessionAffinity
	if !d.sticky() {
		s.SessionAffinityCookie, s.PrimarySessionAffinityCookie, s.PreviousSessionAffinityCookie = "", "", ""
		return
	}
	if s.SessionAffinityCookie != "" && (s.RoutedWeight == 0 || !isNamed(s.SessionAffinityCookie, affinity.CookieName)) {
		s.SessionAffinityCookie, s.PreviousSessionAffinityCookie = "", s.SessionAffinityCookie
	}
	if s.SessionAffinityCookie == "" && s.RoutedWeight > 0 {
		s.SessionAffinityCookie = d.cookie(affinity.CookieName)
	}
	switch name := affinity.PrimaryCookieName; {
	case name == "":
		s.PrimarySessionAffinityCookie = ""
	case s.RoutedWeight > 0 && !isNamed(s.PrimarySessionAffinityCookie, name):
		s.PrimarySessionAffinityCookie = d.cookie(name)
	}
}

func isNamed(cookie, name string) bool { return strings.HasPrefix(cookie, name+"=") }

// cookie has a value of ten letters that differs from run to run. It is no secret.
func (d *decision) cookie(name string) string {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	sum := sha256.Sum256(fmt.Append(nil, d.canary.UID, name, d.now.UnixMicro()))
	value := sum[:10]
	for i, b := range value {
		value[i] = letters[int(b)%len(letters)]
	}
	return name + "=" + string(value)
}

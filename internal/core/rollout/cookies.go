package rollout

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// sticky reports whether clients are pinned to a side by cookie.
func (s state) sticky() bool {
	return s.canary.Spec.Analysis.SessionAffinity != nil && s.obs.Route.SessionAffinity &&
		s.strategy() == v1beta1.StrategyWeighted
}

func cookiesOf(s *v1beta1.CanaryStatus) Cookies {
	return Cookies{s.SessionAffinityCookie, s.PrimarySessionAffinityCookie, s.PreviousSessionAffinityCookie}
}

func (d draft) syncCookies() {
	s, c := d.status, d.nextCookies()
	s.SessionAffinityCookie, s.PrimarySessionAffinityCookie = c.Canary, c.Primary
	s.PreviousSessionAffinityCookie = c.Expired
}

// nextCookies keeps a canary cookie for exactly as long as the canary has a weight. Each is new,
// so that a client pinned to one revision is never carried over to the next.
func (s state) nextCookies() Cookies {
	if !s.sticky() {
		return Cookies{}
	}
	c, affinity, routed := cookiesOf(s.status), s.canary.Spec.Analysis.SessionAffinity, s.status.RoutedWeight > 0
	if c.Canary != "" && (!routed || !strings.HasPrefix(c.Canary, affinity.CookieName+"=")) {
		c.Canary, c.Expired = "", c.Canary
	}
	if c.Canary == "" && routed {
		c.Canary = s.newCookie(affinity.CookieName)
	}
	if name := affinity.PrimaryCookieName; name == "" {
		c.Primary = ""
	} else if routed && !strings.HasPrefix(c.Primary, name+"=") {
		c.Primary = s.newCookie(name)
	}
	return c
}

// newCookie has a value of ten letters that differs from run to run. It is no secret.
func (s state) newCookie(name string) string {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	sum := sha256.Sum256(fmt.Append(nil, s.canary.UID, name, s.now.UnixMicro()))
	value := sum[:10]
	for i, b := range value {
		value[i] = letters[int(b)%len(letters)]
	}
	return name + "=" + string(value)
}

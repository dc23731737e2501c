package router

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	cookieHeader    = "Cookie"
	setCookieHeader = "Set-Cookie"

	defaultCookieSeconds = 24 * 60 * 60
	// expireNow is the Max-Age that tells a client to drop a cookie.
	expireNow = -1
)

// token is what HTTP allows as the name of a header or a cookie.
var token = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")

// cookiesValid reports the fields that would not stay one name or one attribute in a Set-Cookie header.
func cookiesValid(c *v1beta1.Canary, r *report) bool {
	const nameRemedy = "use only letters, digits and !#$%&'*+-.^_`|~"
	affinity, valid := c.Spec.Analysis.SessionAffinity, true
	require := func(ok bool, field, remedy string) {
		if !ok {
			r.refuse(c, "spec.analysis.sessionAffinity.%s is not valid in a cookie: %s", field, remedy)
			valid = false
		}
	}
	require(token.MatchString(affinity.CookieName), "cookieName", nameRemedy)
	require(affinity.PrimaryCookieName == "" || token.MatchString(affinity.PrimaryCookieName), "primaryCookieName", nameRemedy)
	require((&http.Cookie{Name: "a", Domain: affinity.Domain}).Valid() == nil, "domain", "give a host name, such as example.com")
	require((&http.Cookie{Name: "a", Path: affinity.Path}).Valid() == nil, "path", "use printable ASCII with no semicolon")
	require(slices.Contains([]string{"", "Strict", "Lax", "None"}, affinity.SameSite), "sameSite", "use Strict, Lax or None")
	if !affinity.Secure && (affinity.Partitioned || affinity.SameSite == "None") {
		r.note("spec.analysis.sessionAffinity.secure is not set, so browsers will drop a cookie that is partitioned or has sameSite None: set it")
	}
	return valid
}

// isCookie reports whether text is one name=value. Cookies come from the status, which others can write.
func isCookie(text string) bool {
	name, value, _ := strings.Cut(text, "=")
	return token.MatchString(name) && token.MatchString(value)
}

// cookiePattern matches a Cookie header that holds exactly this name=value, whether an engine searches or matches the whole.
func cookiePattern(cookie string) string {
	return "^(.*; *)?" + regexp.QuoteMeta(cookie) + " *(;.*)?$"
}

// setCookie is the value of a Set-Cookie header. An expiry needs the
// attributes too: with another Domain, Path or partition, it is for another cookie.
func setCookie(cookie string, seconds int, affinity *v1beta1.SessionAffinity) string {
	parts := []string{cookie, "Max-Age=" + strconv.Itoa(seconds)}
	add := func(wanted bool, attribute string) {
		if wanted {
			parts = append(parts, attribute)
		}
	}
	add(affinity.Domain != "", "Domain="+affinity.Domain)
	add(affinity.HTTPOnly, "HttpOnly")
	add(affinity.Partitioned, "Partitioned")
	add(affinity.Path != "", "Path="+affinity.Path)
	add(affinity.SameSite != "", "SameSite="+affinity.SameSite)
	add(affinity.Secure, "Secure")
	return strings.Join(parts, "; ")
}

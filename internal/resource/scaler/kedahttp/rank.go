package kedahttp

import (
	"cmp"
	"net"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haldane-cd/haldane/internal/kube/fields"
)

// A request has one route. Among the rules with its best host and longest path, the one with most headers wins,
// then the one with most values for them, then the oldest. So an exact copy would never see a request.

// commonHeaders are those that nearly every request has: clients send the first, and proxies add the second.
var commonHeaders = []string{"User-Agent", "X-Forwarded-For"}

// header matches any value if it has none.
type header struct {
	Name  string  `json:"name"`
	Value *string `json:"value"`
}

// ruleMatch is one host and path of a rule, with the rule's headers.
type ruleMatch struct {
	// key begins with a slash, as it is in no namespace: one interceptor serves them all.
	key     string
	headers []header
}

func matchesOf(hosts, paths []string, headers []header) (matches []ruleMatch) {
	for _, host := range orOneEmpty(hosts) {
		if bare, _, err := net.SplitHostPort(host); err == nil {
			host = bare
		}
		for _, path := range orOneEmpty(paths) {
			matches = append(matches, ruleMatch{"/" + cmp.Or(host, "*") + "/" + strings.Trim(path, "/"), headers})
		}
	}
	return matches
}

func orOneEmpty(list []string) []string {
	if len(list) == 0 {
		return []string{""}
	}
	return list
}

// withCommonHeader returns a copy of a rule for each common header that it does not ask for, which also asks for that.
func withCommonHeader(rule map[string]any) (forms []any) {
	for _, name := range commonHeaders {
		if slices.ContainsFunc(fields.Items(rule, "headers"),
			func(h map[string]any) bool { has, _ := h["name"].(string); return strings.EqualFold(has, name) }) {
			continue
		}
		form := runtime.DeepCopyJSON(rule)
		headers, _ := form["headers"].([]any)
		form["headers"] = append(headers, map[string]any{"name": name})
		forms = append(forms, form)
	}
	return forms
}

// compare orders two matches on one key by their rank, with extra headers of no value added to c.
func (c ruleMatch) compare(extra int, other ruleMatch) int {
	return cmp.Or(cmp.Compare(len(c.headers)+extra, len(other.headers)), cmp.Compare(c.values(), other.values()))
}

func (c ruleMatch) values() (n int) {
	for _, h := range c.headers {
		if h.Value != nil {
			n++
		}
	}
	return n
}

// overlaps reports whether one request can match both matches.
func (c ruleMatch) overlaps(other ruleMatch) bool {
	return c.key == other.key && !slices.ContainsFunc(c.headers, func(ours header) bool {
		return slices.ContainsFunc(other.headers, func(theirs header) bool {
			return strings.EqualFold(ours.Name, theirs.Name) && ours.Value != nil && theirs.Value != nil &&
				*ours.Value != *theirs.Value
		})
	})
}

// wouldDisplace reports whether a copy of a route could take requests that a rival now has.
func wouldDisplace(route, rival *Route) bool {
	rivalIsOlder := !route.CreationTimestamp.Before(&rival.CreationTimestamp)
	for _, ours := range route.View.matches {
		for _, theirs := range rival.View.matches {
			now := ours.compare(0, theirs)
			if ours.overlaps(theirs) && (now < 0 || now == 0 && rivalIsOlder) && ours.compare(1, theirs) >= 0 {
				return true
			}
		}
	}
	return false
}

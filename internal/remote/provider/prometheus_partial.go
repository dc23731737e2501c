package provider

import (
	"net/url"
	"regexp"
)

// wholeOnly returns the parameters that have Thanos and VictoriaMetrics fail rather than leave out a store,
// less any that the address sets. Google refuses a parameter that it does not know, and Amazon documents neither.
func (p prometheus) wholeOnly() url.Values {
	if p.cloud != nil && (p.cloud.managed || p.cloud.kind == authGoogle) {
		return nil
	}
	params := url.Values{"partial_response": {"false"}, "deny_partial_response": {"1"}}
	for name := range p.address.Query() {
		params.Del(name)
	}
	return params
}

var (
	// promQLAnnotation is a remark on the query, which may quote any name. Thanos can put a prefix before it.
	promQLAnnotation = regexp.MustCompile(`^(remote query warning \(.*?\): )*PromQL (info|warning)`)
	// dataLeftOut is what Thanos writes when a store or a remote engine fails, what Prometheus
	// writes when a remote read does, and the plain words for it.
	dataLeftOut = regexp.MustCompile(`fetch series for|receive series from|failed to receive any data|` +
		`remote query error|error while processing Series|remote_read: |(?i:\b(partial|truncated)\b)`)
)

// partial reports whether the server says that it left data out, and in what words.
func (e promEnvelope) partial() (string, bool) {
	if e.IsPartial {
		return "isPartial is true", true
	}
	for _, warning := range e.Warnings {
		if dataLeftOut.MatchString(warning) && !promQLAnnotation.MatchString(warning) {
			return warning, true
		}
	}
	return "", false
}

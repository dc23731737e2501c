package lint

import (
	"fmt"
	"net/url"
	"regexp"
)

var (
	secretParameter = regexp.MustCompile(`(?i)(^|&)([\w-]*[_-])?(token|secret|password|key|apikey|sig)=[^&]`)
	// The path of these addresses is their credential.
	chatAddress = regexp.MustCompile(`^(hooks\.slack\.com/|discord(app)?\.com/api/webhooks/|[\w.-]+\.webhook\.office\.com/)`)
)

// checkCredentials finds those in the Canary itself, which the view role can read.
func (s subject) checkCredentials() {
	const message = "this URL seems to hold a credential, and whoever can read the Canary can read it"
	if holdsCredential(s.Canary.Spec.MetricsServer) {
		s.warn(s.at("spec.metricsServer"), "CredentialInCanary", "set it in the controller's -metrics-server, or use a MetricTemplate with a secretRef", message)
	}
	for i, hook := range s.Canary.Spec.Analysis.Webhooks {
		if holdsCredential(hook.URL) {
			s.warn(s.at(fmt.Sprintf("spec.analysis.webhooks[%d].url", i)), "CredentialInCanary", "send it with headersSecretRef, or use an AlertProvider for a chat service", message)
		}
	}
}

func holdsCredential(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.User != nil || secretParameter.MatchString(u.RawQuery) || chatAddress.MatchString(u.Host+u.Path))
}

package convert

import (
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func service(name, metadata, spec string) string {
	return `{apiVersion: v1, kind: Service, metadata: {name: ` + name + `, ` + metadata + `},
  spec: {selector: {app: web}, ` + spec + `}}`
}

func TestWhatIsLostWithTheCanaryService(t *testing.T) {
	for _, c := range []struct{ metadata, ports, differs string }{
		{"", "{port: 80, targetPort: 80, protocol: TCP}", ""},
		{"annotations: {argo-rollouts.argoproj.io/managed-by-rollouts: web}", "{port: 80}", ""},
		{"labels: {watched: here}", "{port: 80}", "metadata.labels: do not pass to Haldane's Service: watched"},
		{"annotations: {prometheus.io/scrape: 'true'}", "{port: 80}", "metadata.annotations: do not pass"},
		{"", "{port: 80}, {name: stats, port: 9102}", "like port 9102"},
		{"", "{port: 80, targetPort: 81}", "like port 80"},
		{"", "{port: 80, name: stats}", "like port 80"},
	} {
		assertDiffers(t, convert(t, rollout("strategy: {blueGreen: {activeService: web, previewService: web-canary}}",
			service("web-canary", c.metadata, "ports: ["+c.ports+"]"))), c.differs)
	}
}

func TestSettingsThatAreLostWithTheCanaryService(t *testing.T) {
	for spec, differs := range map[string]string{
		"clusterIP: 10.0.0.9, sessionAffinity: None, internalTrafficPolicy: Cluster, ipFamilies: [IPv4]": "",

		"clusterIP: None":                "spec.clusterIP: Haldane's Service is not headless",
		"externalIPs: [192.0.2.1]":       "spec.externalIPs",
		"publishNotReadyAddresses: true": "spec.publishNotReadyAddresses: Haldane's Service takes this from web",
		"sessionAffinity: ClientIP":      "spec.sessionAffinity",
		"internalTrafficPolicy: Local":   "spec.internalTrafficPolicy",
	} {
		assertDiffers(t, convert(t, rollout("strategy: {blueGreen: {activeService: web, previewService: web-canary}}",
			service("web-canary", "", "ports: [{port: 80}], "+spec))), differs)
	}
}

func TestTheMainServiceIsOneThatClientsCall(t *testing.T) {
	app, _, _ := strings.Cut(rollout("strategy: {canary: {steps: [{setWeight: 10}]}}"), "\n---\n")
	main := service("www", "", "ports: [{name: http, port: 3000}]")
	assert.Equal(t, "said of one Service", said(convert(t, app+"\n---\n"+main)), "")
	for _, other := range []string{
		service("peers", "", "clusterIP: None, ports: [{name: http, port: 80}]"),
		service("web", "", "clusterIP: None, ports: [{name: http, port: 80}]"),
		service("stats", "", "ports: [{name: http-metrics, port: 8080}]"),
		service("web-metrics", "", "ports: [{name: http, port: 9090}]"),
		service("mail", "", "ports: [{name: smtp, port: 25}]"),
	} {
		result := convert(t, app+"\n---\n"+other+"\n---\n"+main)
		assert.Equal(t, "Service", fields.Map(specOf(t, result, "Canary"), "service")["name"], any("www"))
		assert.Contains(t, said(result), "note: Rollout/web: Services ", "www is taken to be the main one")
		assertDiffers(t, result, "")
	}
}

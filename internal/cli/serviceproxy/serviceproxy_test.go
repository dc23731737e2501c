package serviceproxy

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestServiceOf(t *testing.T) {
	for address, want := range map[string]string{
		"http://prometheus:9090":                        "{system prometheus http 9090}",
		"http://Prometheus.monitoring":                  "{monitoring prometheus http 80}",
		"https://thanos.monitoring.svc":                 "{monitoring thanos https 443}",
		"http://vm.monitoring.svc.cluster.local.:8481/": "{monitoring vm http 8481}",
		"http://vm-0.vm.monitoring.svc.corp.example":    "{monitoring vm http 80}",
		"https://metrics.corp.example":                  "",
		"http://localhost:9090":                         "",
		"http://10.0.0.1:9090":                          "",
		"http://[2001:db8::1]:9090":                     "",
	} {
		parsed, _ := url.Parse(address)
		got := ""
		if service, ok := ServiceOf(parsed, "system"); ok {
			got = fmt.Sprint(service)
		}
		if got != want {
			t.Errorf("%s names %q, want %q", address, got, want)
		}
	}
}

// echo answers with its name, and the path and credentials that it was sent.
func echo(t *testing.T, name string) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/moved") {
			http.Redirect(w, r, "/api/v1/secrets", http.StatusFound)
			return
		}
		_, _ = fmt.Fprintf(w, "%s %s [%s]", name, r.URL.RequestURI(), r.Header.Get("Authorization"))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestWhereRequestsAndCredentialsGo(t *testing.T) {
	const (
		address = "http://prom.mon:9090/sub/query?q=1"
		proxied = "api /api/v1/namespaces/mon/services/http:prom:9090/proxy"
	)
	cluster, local := &rest.Config{Host: echo(t, "api"), BearerToken: "mine"}, echo(t, "local")
	for name, c := range map[string]struct{ address, forward, header, want string }{
		"a Service":                    {address, "", "", proxied + "/sub/query?q=1 [Bearer mine]"},
		"a tenant is no credential":    {address, "", "X-Scope-OrgID", proxied},
		"the path stays in the proxy":  {"http://prom.mon:9090/%2e%2e/../../x", "", "", proxied + "/x "},
		"no redirect":                  {"http://prom.mon:9090/moved", "", "", "redirects, which is not followed"},
		"no token for the API server":  {address, "", "Authorization", "pass --prometheus prom.mon=URL"},
		"no password either":           {"http://a:b@prom.mon", "", "", "takes credentials"},
		"no header for the API server": {address, "", "Impersonate-User", "takes credentials"},
		"a bare name":                  {"http://prom:9090", "", "", "the controller's namespace, which is not known"},
		"a forward for all":            {address, local, "", "local /sub/query?q=1 []"},
		"which gets no token":          {address, local, "Authorization", "takes credentials"},
		"a forward for this host": {address, "prom.mon=" + local + "/base", "Authorization",
			"local /base/sub/query?q=1 [theirs]"},
		"a forward for another host":    {address, "other.mon=" + local, "", proxied},
		"an address on this machine":    {local + "/x", "", "", "local /x []"},
		"which may be another's server": {local, "", "Authorization", "takes credentials"},
	} {
		t.Run(name, func(t *testing.T) {
			clients, err := Clients(cluster, "", strings.Fields(c.forward))
			assert.Must(t, err)
			if got := get(t, clients, c.address, c.header); !strings.Contains(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func get(t *testing.T, clients *httpclient.Clients, address, header string) string {
	t.Helper()
	client, err := clients.For(httpclient.Route{Address: address})
	assert.Must(t, err)
	req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	if header != "" {
		req.Header.Set(header, "theirs")
	}
	resp, err := client.Do(req)
	if err != nil {
		reason, _ := Unreachable(err.Error())
		return reason
	}
	defer func() { _ = resp.Body.Close() }()
	body, _ := io.ReadAll(resp.Body)
	return string(body)
}

func TestABadForwardIsRefused(t *testing.T) {
	if _, err := Clients(&rest.Config{}, "", []string{"localhost:9090"}); err == nil ||
		!strings.Contains(err.Error(), "--prometheus is not a URL") {
		t.Errorf("got %v", err)
	}
}

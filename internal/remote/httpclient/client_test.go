package httpclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

// serve starts a loopback server that is also a proxy: it forwards nothing, and answers for any
// host. It obeys ?to= with a redirect, and otherwise tells what it was sent.
func serve(t *testing.T) (address, host string) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusTemporaryRedirect)
			return
		}
		_, _ = fmt.Fprintf(w, "proxied=%t key=%s auth=%s referer=%s", r.URL.IsAbs(), r.Header.Get("X-Key"),
			r.Header.Get("Authorization"), r.Referer())
	}))
	t.Cleanup(server.Close)
	return server.URL, server.Listener.Addr().String()
}

func via(address, next string) string { return address + "/?to=" + url.QueryEscape(next) }

// get returns the reply's body, or the reason for a refusal.
func get(t *testing.T, clients *Clients, route Route) string {
	t.Helper()
	client, err := clients.For(route)
	assert.Must(t, err)
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, route.Address, nil)
	assert.Must(t, err)
	req.Header.Set("X-Key", "k")
	resp, err := client.Do(req)
	if err != nil {
		return reason(err)
	}
	defer func() { _ = resp.Body.Close() }()
	body, _ := io.ReadAll(resp.Body)
	return string(body)
}

const (
	direct  = "proxied=false"
	proxied = "proxied=true"
)

func TestThePolicyIsAppliedAtTheDial(t *testing.T) {
	first, firstHost := serve(t)
	second, secondHost := serve(t)
	byName := strings.Replace(first, "127.0.0.1", "localhost", 1)
	for name, tc := range map[string]struct{ list, address, want string }{
		"no list":                   {"", first, direct},
		"listed":                    {firstHost, first, direct},
		"another port":              {firstHost, second, notListed},
		"by name":                   {"localhost", byName, direct},
		"resolves into the range":   {"127.0.0.0/8", byName, direct},
		"resolves out of the range": {"192.0.2.0/24", byName, notListed},
		"redirect to a listed host": {firstHost + "," + secondHost, via(first, second), direct},
		"redirect to another":       {firstHost, via(first, second), notListed},
	} {
		if got := get(t, NewClients(policyOf(t, tc.list)), Route{Address: tc.address}); !strings.HasPrefix(got,
			tc.want) {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestTrustCoversOnlyTheURL(t *testing.T) {
	own, _ := serve(t)
	other, _ := serve(t)
	clients := NewClients(policyOf(t, "hook.test").Trust("", own+"/events/", via(own, "/moved"), via(own, other)))
	// In order: the first request leaves an idle connection, which the second must not get.
	for _, tc := range []struct{ address, want string }{
		{own + "/events", direct},
		{own + "/admin", notListed},
		{via(own, "/moved"), direct},
		{via(own, other), notListed},
	} {
		if got := get(t, clients, Route{Address: tc.address}); !strings.HasPrefix(got, tc.want) {
			t.Errorf("%s: got %q, want %q", tc.address, got, tc.want)
		}
	}
}

func lookUp(_ context.Context, _, host string) ([]netip.Addr, error) {
	inside, outside := netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("198.51.100.1")
	if ips, ok := map[string][]netip.Addr{"in.test": {inside}, "both.test": {inside, outside}}[host]; ok {
		return ips, nil
	}
	return nil, errors.New("no such host")
}

func TestProxies(t *testing.T) {
	proxy, proxyHost := serve(t)
	proxyURL, err := ParseProxy(proxy)
	assert.Must(t, err)
	for name, tc := range map[string]struct{ list, trust, trustProxy, own, address, want string }{
		"the environment's is exempt": {list: "in.test", address: "http://in.test", want: proxied},
		"the host behind it is not":   {list: "in.test", address: "http://out.test", want: notListed},
		"nor is a redirect": {list: "in.test", address: via("http://in.test", "http://out.test"),
			want: notListed},
		"the default port":      {list: "in.test:80", address: "https://in.test", want: notListed},
		"resolved here":         {list: "192.0.2.0/24", address: "http://in.test", want: proxied},
		"every address counts":  {list: "192.0.2.0/24", address: "http://both.test", want: notListed},
		"resolved by the proxy": {address: "http://out.test", want: proxied},
		"a trusted address": {list: "in.test", trust: "http://out.test", address: "http://out.test",
			want: proxied},
		"a user's must be listed": {list: "in.test", own: proxy, address: "http://in.test", want: notListed},
		"even for a trusted address": {list: "in.test", trust: "http://in.test", own: proxy,
			address: "http://in.test", want: notListed},
		"a user's that is listed": {list: "in.test," + proxyHost, own: proxy, address: "http://in.test",
			want: proxied},
		"the host behind a user's": {list: proxyHost, own: proxy, address: "http://in.test", want: notListed},
		"a trusted address is no proxy": {list: "in.test", trust: proxy, own: proxy, address: "http://in.test",
			want: notListed},
		"a trusted one": {list: "in.test", trustProxy: proxy, own: proxy, address: "http://in.test",
			want: proxied},
		"the host behind a trusted one": {list: "in.test", trustProxy: proxy, own: proxy, address: "http://out.test",
			want: notListed},
	} {
		clients := newClients(policyOf(t, tc.list).Trust(tc.trust).TrustProxies(tc.trustProxy),
			http.ProxyURL(proxyURL), lookUp)
		for _, skipVerify := range []bool{false, true} {
			if got := get(t, clients,
				Route{Address: tc.address, Proxy: tc.own, SkipVerify: skipVerify}); !strings.HasPrefix(got, tc.want) {
				t.Errorf("%s: got %q, want %q", name, got, tc.want)
			}
		}
	}
}

func TestRedirectsKeepCredentialsWithTheFirstServer(t *testing.T) {
	first, _ := serve(t)
	other, _ := serve(t)
	const bare = direct + " key= auth= referer="
	for next, want := range map[string]string{
		"/end":             direct + " key=k auth=Basic dTpw referer=",
		other:              bare,
		via(other, "/end"): bare,
		via(other, first):  bare,
	} {
		address := via(strings.Replace(first, "://", "://u:p@", 1), next)
		if got := get(t, NewClients(Policy{}), Route{Address: address}); got != want {
			t.Errorf("sent on to %s: got %q, want %q", next, got, want)
		}
	}
}

func TestADowngradeDropsCredentials(t *testing.T) {
	secure := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "https://hook.test/", nil)
	plain := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://hook.test/", nil)
	plain.Header.Set("X-Key", "k")
	if err := checkRedirect(plain, []*http.Request{secure}); err != nil || len(plain.Header) > 0 {
		t.Errorf("got %v and headers %v", err, plain.Header)
	}
}

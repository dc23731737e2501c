package dashboard

import (
	"crypto/subtle"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// contentSecurityPolicy lets the page load and reach nothing but this server. With no Trusted Types policy allowed,
// a browser that knows them refuses to parse any string as HTML.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

// requireSameOrigin refuses requests that are addressed to another host, or that another site's page has made.
func requireSameOrigin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentSecurityPolicy)
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		switch {
		case !isLoopback(r.Host):
			http.Error(w, "the dashboard answers only to 127.0.0.1, [::1] and localhost", http.StatusForbidden)
		case isCrossOrigin(r):
			http.Error(w, "the dashboard answers only its own page", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isLoopback reports whether a Host header names this machine, which stops DNS rebinding. Any port will do, as behind
// `ssh -L`.
func isLoopback(host string) bool {
	return slices.Contains([]string{"127.0.0.1", "::1", "localhost"},
		strings.ToLower((&url.URL{Host: host}).Hostname()))
}

// isCrossOrigin reports whether another site's page made a request, even one on another port of this machine. Any page
// may link to ours, as a terminal in a browser does.
func isCrossOrigin(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" && origin != "http://"+r.Host {
		return true
	}
	link := r.URL.Path == "/" && r.Header.Get("Sec-Fetch-Dest") == "document"
	return !link && !slices.Contains([]string{"", "none", "same-origin"}, r.Header.Get("Sec-Fetch-Site"))
}

// requireKey keeps out the machine's other users, who can reach loopback too. The key is no cookie,
// since a browser would send that to every port of the host.
func (s *Server) requireKey(next http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+s.key)) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "the key is missing or out of date: open the whole address that kubectl haldane "+
				"dashboard printed", http.StatusUnauthorized)
			return
		}
		next(w, r)
	})
}

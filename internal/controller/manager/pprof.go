package manager

import (
	"net/http"
	"net/http/pprof"
)

// withProfiles adds Go's profiles to a handler. The command line is left out, since it can hold secret URLs.
func withProfiles(next http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", next)
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	return mux
}

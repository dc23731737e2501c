package cli

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestAGroupIsNamedAsKubectlWould(t *testing.T) {
	for typed, want := range map[string]bool{
		"group/shop": true, "groups/shop": true, "CanaryGroup/shop": true, "canarygroups shop": true,
		"canarygroup.haldane.dev/shop": true, "canarygroups.v1alpha1.haldane.dev/shop": true,
		"shop": false, "group": false, "canary/shop": false, "group.example.com/shop": false,
	} {
		name, isGroup := groupIn(strings.Fields(typed)...)
		assert.Equal(t, typed+" names the group shop", isGroup && name == "shop", want)
		assert.Equal(t, typed+" names a group", isGroup, want)
	}
}

// runAgainst runs a command line against a stand-in for the API server, and returns its code and both outputs.
func runAgainst(t *testing.T, api http.HandlerFunc, line string) (int, string) {
	t.Helper()
	server := httptest.NewServer(api)
	defer server.Close()
	var out strings.Builder
	args := append(strings.Fields(line), "--kubeconfig", os.DevNull, "--server", server.URL, "-n", "shop")
	return Run(t.Context(), args, Streams{Out: &out, Err: &out}), out.String()
}

func TestAMissingCRDIsToldFromAMissingGroup(t *testing.T) {
	noGroup := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusNotFound)
		_, _ = io.WriteString(w, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "NotFound",
  "code": 404, "message": "not found", "details": {"name": "shop", "kind": "canarygroups"}}`)
	}
	for _, verb := range []string{"status", "history", "abort"} {
		code, text := runAgainst(t, http.NotFound, verb+" group/shop")
		assert.Equal(t, "the code of "+verb, code, ExitError)
		assert.Contains(t, text, "lacks the CanaryGroup CRD")
		_, text = runAgainst(t, noGroup, verb+" group/shop")
		assert.Contains(t, text, "in namespace shop: `kubectl get canarygroups -A`")
	}
}

func TestWhatIsNotSentToAGroup(t *testing.T) {
	s := newShop()
	s.promoteAll()
	api := func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "the method", r.Method, http.MethodGet)
		if !strings.HasSuffix(r.URL.Path, "/canarygroups/shop") {
			http.Error(w, "not for this user", http.StatusForbidden)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(s.group)
	}
	for _, test := range []struct {
		line string
		code int
		want string
	}{
		{"approve group/shop --revision v2", ExitError, "use --release for a group"},
		{"approve web --release 2", ExitError, "use --revision for a Canary"},
		{"undo group/shop --to-revision v1", ExitError, "are for a Canary"},
		{"undo group/shop --restore-secrets", ExitError, "are for a Canary"},
		{"undo group/shop --release 7", ExitFailed, "it would act on release 1, and not on 7"},
		{"abort group/shop", ExitFailed, "use undo"},
		{"undo group/shop --dry-run", ExitOK, "stage 2: web goes back from revision v2 (web:v2) to v1\n  stage 1: api"},
		{"status group/shop", ExitOK, "Not shown:   traffic and steps"},
	} {
		code, text := runAgainst(t, api, test.line)
		assert.Equal(t, "the code of "+test.line, code, test.code)
		assert.Contains(t, text, test.want)
	}
}

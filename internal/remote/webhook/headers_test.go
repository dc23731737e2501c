package webhook

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func secretWith(label, key, value string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "hook", Labels: map[string]string{HeadersLabel: label}},
		Data:       map[string][]byte{key: []byte(value)},
	}
}

func TestHeaders(t *testing.T) {
	got, err := Headers(secretWith("true", "x-api-key", "hunter2\r\n"))
	if diff := cmp.Diff(http.Header{"X-Api-Key": {"hunter2"}}, got); err != nil || diff != "" {
		t.Errorf("error %v, diff:\n%s", err, diff)
	}
}

func TestHeadersRefuses(t *testing.T) {
	for _, tc := range []struct{ label, key, value, want string }{
		{"", "hunter2", "v",
			"the Secret shop/hook is not meant for webhooks: label it haldane.dev/webhook-headers=true"},
		{"false", "hunter2", "v", "is not meant for webhooks"},
		{"true", "a b", "hunter2", "not a header name"},
		{"true", "host", "hunter2", "cannot be set"},
		{"true", "TE", "hunter2", "cannot be set"},
		{"true", "transfer-encoding", "hunter2", "cannot be set"},
		{"true", "content-type", "hunter2", "cannot be set"},
		{"true", "proxy-authorization", "hunter2", "cannot be set"},
		{"true", "key", "hunter2\r\nHost: other", "line break"},
		{"true", "key", "hunter2\x00", "control character"},
		{"true", "key", strings.Repeat("hunter2", 5000), "more than 32 KiB"},
	} {
		_, err := Headers(secretWith(tc.label, tc.key, tc.value))
		if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q and no secret", tc.key, err, tc.want)
		}
	}
}

func TestHeadersAreSentAndNeverQuoted(t *testing.T) {
	header := http.Header{"Authorization": {"Bearer hunter2"}, "X-Key": {`<hunter3>`}}
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		_ = json.NewEncoder(w).
			Encode([]string{strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), r.Header.Get("X-Key")})
	})
	err := NewClient(anywhere()).Call(t.Context(), v1beta1.CanaryWebhook{URL: address}, Payload{}, header)
	if err == nil || err.Error() != `["[redacted]","[redacted]"]` {
		t.Errorf("got %v", err)
	}
	if len(header) != 2 {
		t.Errorf("the caller's header became %v", header)
	}
}

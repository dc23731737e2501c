package webhook

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
	corev1 "k8s.io/api/core/v1"
)

// HeadersLabel is set to "true" by a Secret's owner to let it be sent to hooks.
// Without that, whoever can write a Canary could read every Secret in its namespace.
const HeadersLabel = "haldane.dev/webhook-headers"

const maxHeaderBytes = 32 << 10

// transportHeaders describe the connection or the framing, which are not a Secret's to choose.
var transportHeaders = []string{
	"Accept-Encoding", "Connection", "Expect", "Host", "Keep-Alive", "Te", "Trailer", "Transfer-Encoding", "Upgrade",
}

// Headers turns each key of a Secret into a request header. Its error holds no value, and
// for a Secret without HeadersLabel no key either.
func Headers(secret *corev1.Secret) (http.Header, error) {
	refuse := func(format string, args ...any) error {
		return fmt.Errorf("the Secret %s/%s %s", secret.Namespace, secret.Name, fmt.Sprintf(format, args...))
	}
	if secret.Labels[HeadersLabel] != "true" {
		return nil, refuse("is not meant for webhooks: label it %s=true, or remove headersSecretRef", HeadersLabel)
	}
	header, size := http.Header{}, 0
	for _, key := range slices.Sorted(maps.Keys(secret.Data)) {
		// A value read from a file often ends in a newline, which no header can carry.
		name, value := http.CanonicalHeaderKey(key), strings.TrimRight(string(secret.Data[key]), "\r\n")
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			return nil, refuse("has the key %q, which is not a header name: rename it", key)
		case slices.Contains(transportHeaders, name) || strings.HasPrefix(name, "Content-") ||
			strings.HasPrefix(name, "Proxy-"):
			return nil, refuse("has the key %s, a header that cannot be set: remove it", key)
		case !httpguts.ValidHeaderFieldValue(value):
			return nil, refuse("has a line break or control character in the value of %s: make it one line", key)
		}
		if size += len(name) + len(value); size > maxHeaderBytes {
			return nil, refuse("holds more than %d KiB of headers: remove some", maxHeaderBytes>>10)
		}
		header.Add(name, value)
	}
	return header, nil
}

package httpclient

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/test/framework/fuzz"
)

// FuzzAllowedHosts opens no socket.
func FuzzAllowedHosts(f *testing.F) {
	seeds := []string{
		"hooks.test, *.Example.test.:443", "192.0.2.7:80,198.51.100.0/24:9090 203.0.113.9/8",
		"[2001:db8::1]:443,2001:db8::/32,::ffff:192.0.2.0/120",
	}
	fuzz.Text(f, 500, seeds, func(t *testing.T, list string) {
		policy, err := ParsePolicy(list)
		if err != nil {
			return
		}
		if len(policy.entries) == 0 && strings.TrimSpace(strings.ReplaceAll(list, ",", " ")) != "" {
			t.Error("the list has no entry, and so allows every host")
		}
		var written []string
		for _, e := range policy.entries {
			if (e.name != "") == e.network.IsValid() {
				t.Fatalf("%+v is not either a name or a network", e)
			}
			written = append(written, spell(e))
		}
		if again, err := ParsePolicy(strings.Join(written, ",")); err != nil ||
			!slices.Equal(again.entries, policy.entries) {
			t.Errorf("written as %q, it is read as %+v: %v", written, again.entries, err)
		}
	})
}

func spell(e entry) (text string) {
	switch text = e.name; {
	case e.network != netip.Prefix{}:
		text = "[" + e.network.String() + "]"
	case strings.HasPrefix(text, "."):
		text = "*" + text
	}
	if e.port != 0 {
		text += fmt.Sprint(":", e.port)
	}
	return text
}

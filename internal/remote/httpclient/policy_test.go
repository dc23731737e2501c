package httpclient

import (
	"errors"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

// The tests in this file open no socket: they ask the policy for its verdict.

func policyOf(t *testing.T, list string) Policy {
	t.Helper()
	policy, err := ParsePolicy(list)
	assert.Must(t, err)
	return policy
}

func reason(err error) string {
	if refused, ok := errors.AsType[refusedError](err); ok {
		return refused.reason
	}
	if err != nil {
		return err.Error()
	}
	return allowed
}

const allowed = "allowed"

func TestReservedAddressesNeedTheirOwnEntry(t *testing.T) {
	for _, text := range []string{
		"169.254.169.254", "169.254.0.1", "::ffff:169.254.169.254", "64:ff9b::a9fe:a9fe", "fe80::1", "fe80::1%eth0",
		"0.0.0.0", "::", "::ffff:0.0.0.0", "224.0.0.1", "239.1.2.3", "ff02::1",
		"100.100.100.200", "168.63.129.16", "192.0.0.192", "fd00:ec2::254", "fd00:ec2::23", "fd20:ce::254",
	} {
		to, ip := endpoint{"hook.test", 80}, netip.MustParseAddr(text)
		for _, list := range []string{"", "hook.test", "*.test", "0.0.0.0/0, ::/0", "100.64.0.0/10,fd00::/8"} {
			if got := reason(policyOf(t, list).checkAddress(to, ip)); got != isReserved {
				t.Errorf("%s under %q: %s", text, list, got)
			}
		}
		own := strings.Replace(ip.WithZone("").String(), "64:ff9b::", "::ffff:", 1)
		if err := policyOf(t, own).checkAddress(to, ip); err != nil {
			t.Errorf("%s under %q: %v", text, own, err)
		}
	}
}

func TestInAPodLoopbackNeedsItsOwnEntry(t *testing.T) {
	for _, tc := range []struct{ list, host, ip, want string }{
		{"", "127.0.0.1", "127.0.0.1", isLoopback},
		{"", "localhost", "::1", isLoopback},
		{"", "hook.test", "::ffff:127.0.0.6", isLoopback},
		{"hook.test, 0.0.0.0/0", "hook.test", "127.0.0.1", isLoopback},
		{"127.0.0.1:8005, 0.0.0.0/0", "localhost", "127.0.0.1", isLoopback},
		{"127.0.0.1:15000, 0.0.0.0/0", "localhost", "127.0.0.1", allowed},
		{"localhost", "localhost", "::1", allowed},
		{"", "hook.test", "10.1.2.3", allowed},
	} {
		if got := reason(policyOf(t, tc.list).InPod().checkAddress(endpoint{tc.host, 15000},
			netip.MustParseAddr(tc.ip))); got != tc.want {
			t.Errorf("%s at %s under %q: %s", tc.host, tc.ip, tc.list, got)
		}
	}
}

func TestVerdicts(t *testing.T) {
	for _, tc := range []struct{ list, host, ip, want string }{
		{"", "any.test:80", "10.1.2.3", allowed},
		{"", "127.0.0.1:80", "127.0.0.1", allowed},
		{"", "[::1]:80", "::1", allowed},
		{"", "2852039166:80", "192.0.2.1", notAName},
		{"", "0xa9.0xfe.1:80", "192.0.2.1", notAName},
		{"", "１６９.２５４.０.１:80", "192.0.2.1", notAName},
		{"", ":80", "192.0.2.1", notAName},
		{"Hook.Test", "HOOK.test.:80", "192.0.2.1", allowed},
		{"hook.test", "a.hook.test:80", "192.0.2.1", notListed},
		{"hook.test", "192.0.2.1:80", "192.0.2.1", notListed},
		{"*.hook.test", "a.b.hook.test:80", "192.0.2.1", allowed},
		{"*.hook.test", "hook.test:80", "192.0.2.1", notListed},
		{"*.hook.test", "myhook.test:80", "192.0.2.1", notListed},
		{"*.hook.test", "[2001:db8::1%a.hook.test]:80", "2001:db8::1", notListed},
		{"hook.test:443", "hook.test:443", "192.0.2.1", allowed},
		{"hook.test:443", "hook.test:80", "192.0.2.1", notListed},
		{"10.0.0.0/8", "any.test:80", "10.1.2.3", allowed},
		{"10.0.0.0/8", "any.test:80", "::ffff:10.1.2.3", allowed},
		{"10.0.0.0/8", "any.test:80", "192.0.2.1", notListed},
		{"::ffff:10.0.0.0/104", "any.test:80", "10.1.2.3", allowed},
		{"10.0.0.0/8:443", "any.test:80", "10.1.2.3", notListed},
		{"[2001:db8::/32]:443", "any.test:443", "2001:db8::1", allowed},
		{"[2001:db8::1]:443", "any.test:80", "2001:db8::1", notListed},
		{"169.254.20.0/24", "any.test:80", "169.254.20.10", allowed},
		{"169.254.20.0/24", "any.test:80", "169.254.169.254", isReserved},
		{"169.254.20.10:53", "any.test:80", "169.254.20.10", isReserved},
	} {
		host, port, err := net.SplitHostPort(tc.host)
		assert.Must(t, err)
		policy, to := policyOf(t, tc.list), newEndpoint(host, port)
		if err = policy.checkHost(to); err == nil {
			err = policy.checkAddress(to, netip.MustParseAddr(tc.ip))
		}
		if got := reason(err); got != tc.want {
			t.Errorf("%s at %s under %q:\n got %s\nwant %s", tc.host, tc.ip, tc.list, got, tc.want)
		}
	}
}

func TestNamesThatOnlyAProxyResolves(t *testing.T) {
	for _, tc := range []struct{ list, host, want string }{
		{"", "hook.test", allowed},
		{"*.test", "hook.test", allowed},
		{"0.0.0.0/0", "hook.test", notListed},
		{"", "metadata.google.internal", isReserved},
	} {
		if got := reason(policyOf(t, tc.list).checkUnresolved(endpoint{tc.host, 80})); got != tc.want {
			t.Errorf("%s under %q: %s", tc.host, tc.list, got)
		}
	}
}

func TestParsePolicyRefuses(t *testing.T) {
	for _, item := range []string{
		"*", "*.", "a.*.test", "*hook.test", ".test", "hook.test:", "hook.test:0", "hook.test:65536", ":80",
		"10.0.0.0/33", "10.0.0", "10.0.0.256", "fe80::1%eth0", "hook.test/hunter2", "https://hook.test/hunter2",
	} {
		_, err := ParsePolicy("fine.test," + item)
		if err == nil || !strings.HasPrefix(err.Error(), "entry 2 of -allowed-hosts") ||
			strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", item, err)
		}
	}
}

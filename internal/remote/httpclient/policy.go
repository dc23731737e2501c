package httpclient

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Policy says where requests may go. The zero Policy allows all but the reserved addresses.
type Policy struct {
	entries []entry
	// trusted and trustedProxies are URLs that the operator gave.
	trusted, trustedProxies []string
	// inPod is true where loopback leads to the pod's sidecars.
	inPod bool
}

// entry is one item of the list. It has either a name or a network.
type entry struct {
	// name is a whole host name or, with a dot in front, a suffix.
	name    string
	network netip.Prefix
	// port is 0 for any.
	port uint16
}

// ParsePolicy reads the value of -allowed-hosts: host names, *.suffix patterns, IP addresses
// and CIDR ranges, each with or without a port, separated by commas.
func ParsePolicy(list string) (Policy, error) {
	var policy Policy
	for i, item := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		parsed, err := parseEntry(item)
		if err != nil { // By number, since a URL pasted here by mistake may be a secret.
			return Policy{}, fmt.Errorf("entry %d of -allowed-hosts %w", i+1, err)
		}
		policy.entries = append(policy.entries, parsed)
	}
	return policy, nil
}

// InPod returns a policy that refuses loopback unless it is listed. There, a mesh's sidecar takes commands from anyone.
func (p Policy) InPod() Policy {
	p.inPod = true
	return p
}

// Trust returns a policy that also exempts these addresses. Only the very URL is exempt,
// so its server's other paths stay closed to users. Empty strings are ignored.
func (p Policy) Trust(urls ...string) Policy {
	p.trusted = slices.Concat(p.trusted, urls)
	return p
}

// TrustProxies is Trust for the URLs of proxies. The lists are separate because a trusted
// server that a user could name as a proxy would be sent any path.
func (p Policy) TrustProxies(urls ...string) Policy {
	p.trustedProxies = slices.Concat(p.trustedProxies, urls)
	return p
}

func containsURL(urls []string, url string) bool {
	same := func(trusted string) bool { return strings.TrimRight(trusted, "/") == strings.TrimRight(url, "/") }
	return url != "" && slices.ContainsFunc(urls, same)
}

func parseEntry(item string) (entry, error) {
	if network, ok := parseNetwork(item); ok {
		return entry{network: network}, nil
	}
	var e entry
	if colon := strings.LastIndexByte(item, ':'); colon >= 0 {
		port, err := strconv.ParseUint(item[colon+1:], 10, 16)
		if err != nil || port == 0 {
			return entry{}, errors.New("has no valid port after its colon: " +
				"write host or host:port, with no scheme or path")
		}
		item, e.port = item[:colon], uint16(port)
	}
	var ok bool
	if e.network, ok = parseNetwork(item); ok {
		return e, nil
	}
	name, wildcard := strings.CutPrefix(canonicalName(item), "*.")
	if !isName(name) {
		return entry{}, errors.New("is not a host name, a *.suffix pattern, an IP address or a CIDR range")
	}
	if e.name = name; wildcard {
		e.name = "." + name
	}
	return e, nil
}

func parseNetwork(text string) (netip.Prefix, bool) {
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		text = text[1 : len(text)-1]
	}
	if ip, err := netip.ParseAddr(text); err == nil && ip.Zone() == "" {
		return netip.PrefixFrom(ip.Unmap(), ip.Unmap().BitLen()), true
	}
	network, err := netip.ParsePrefix(text)
	if network = network.Masked(); network.Addr().Is4In6() {
		network = netip.PrefixFrom(network.Addr().Unmap(), network.Bits()-96)
	}
	return network, err == nil
}

var (
	dnsName = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)
	// Many resolvers read such a name as an IPv4 address: 2130706433, 0x7f.1 and so on.
	endsInNumber = regexp.MustCompile(`(^|\.)([0-9]+|0x[0-9a-f]*)$`)
)

func isName(host string) bool {
	return dnsName.MatchString(host) && !endsInNumber.MatchString(host)
}

func canonicalName(host string) string {
	return strings.ToLower(strings.TrimSuffix(host, "."))
}

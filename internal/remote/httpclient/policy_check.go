package httpclient

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// reserved are the addresses through which a node's identity or services could be reached.
var reserved = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"), // unspecified
	netip.MustParsePrefix("::/128"),
	netip.MustParsePrefix("169.254.0.0/16"), // link-local, with most clouds' metadata
	netip.MustParsePrefix("fe80::/10"),
	netip.MustParsePrefix("224.0.0.0/4"), // multicast
	netip.MustParsePrefix("ff00::/8"),
	netip.MustParsePrefix("100.100.100.200/32"),     // Alibaba Cloud
	netip.MustParsePrefix("fd00:ec2::/64"),          // AWS
	netip.MustParsePrefix("168.63.129.16/32"),       // Azure
	netip.MustParsePrefix("fd20:ce::254/128"),       // Google Cloud
	netip.MustParsePrefix("192.0.0.192/32"),         // Oracle Cloud
	netip.MustParsePrefix("fd00:c1::a9fe:a9fe/128"), // Oracle Cloud
}

// nat64 addresses are translated to the IPv4 address in their last four bytes.
var nat64 = netip.MustParsePrefix("64:ff9b::/96")

// metadataNames stand in for their addresses when only a proxy can resolve names.
var metadataNames = []string{
	"metadata", "metadata.goog", "metadata.google.internal", "instance-data", "instance-data.ec2.internal",
}

// endpoint is a server as a URL names it. The host is a name or an IP address.
type endpoint struct {
	host string
	port uint16
}

// newEndpoint parses a host and a port. An invalid port becomes 0, which no entry names.
func newEndpoint(host, port string) endpoint {
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		number = 0
	}
	return endpoint{host: canonicalName(host), port: uint16(number)}
}

// refusedError is the error of a request that the policy forbids.
type refusedError struct {
	endpoint
	reason string
}

const (
	notListed  = "it is not in the controller's -allowed-hosts: add it there, or use a host that is"
	isReserved = "it leads to a link-local, multicast, unspecified or cloud metadata address, " +
		"which only its own IP or CIDR entry in the controller's -allowed-hosts can allow"
	isLoopback = "it leads into the controller's own pod: to use a sidecar, list its address and port in the " +
		"controller's -allowed-hosts"
	notAName = "it is neither an ASCII host name nor a plain IP address, so it cannot be checked against the " +
		"controller's -allowed-hosts"
)

func (e refusedError) Error() string {
	return fmt.Sprintf("host %s is refused: %s", net.JoinHostPort(e.host, strconv.Itoa(int(e.port))), e.reason)
}

// checkHost refuses what can be refused without DNS. After a nil error, the resolved address must still be checked.
func (p Policy) checkHost(to endpoint) error {
	if ip, err := netip.ParseAddr(to.host); err == nil {
		return p.checkAddress(to, ip)
	}
	if !isName(to.host) {
		return refusedError{to, notAName}
	}
	if !p.allowsName(to) && !slices.ContainsFunc(p.entries, func(e entry) bool { return e.network.IsValid() }) {
		return refusedError{to, notListed}
	}
	return nil
}

// checkAddress decides whether a host that resolved to ip is allowed.
func (p Policy) checkAddress(to endpoint, ip netip.Addr) error {
	ip = ip.WithZone("").Unmap()
	target := ip
	if nat64.Contains(ip) {
		target = netip.AddrFrom4([4]byte(ip.AsSlice()[12:]))
	}
	for _, network := range reserved {
		// A wider entry, such as 0.0.0.0/0 or a pod range, covers a reserved address only by accident.
		if network.Contains(target) && !p.allowsIP(target, to.port, network.Bits()) {
			return refusedError{to, isReserved}
		}
	}
	if p.inPod && target.IsLoopback() && !p.listsLoopback(to, target) {
		return refusedError{to, isLoopback}
	}
	if !p.allowsName(to) && !p.allowsIP(ip, to.port, 0) && !p.allowsIP(target, to.port, 0) {
		return refusedError{to, notListed}
	}
	return nil
}

// listsLoopback reports whether loopback is listed explicitly: a wider range, or another name for it, does not count.
func (p Policy) listsLoopback(to endpoint, ip netip.Addr) bool {
	const widest = 8 // 127.0.0.0/8
	return p.allowsIP(ip, to.port, widest) || to.host == "localhost" && len(p.entries) > 0 && p.allowsName(to)
}

// checkUnresolved decides whether a name that only a proxy can resolve is allowed.
func (p Policy) checkUnresolved(to endpoint) error {
	if slices.Contains(metadataNames, to.host) {
		return refusedError{to, isReserved}
	}
	if !p.allowsName(to) {
		return refusedError{to, notListed}
	}
	return nil
}

func (p Policy) allowsName(to endpoint) bool {
	return len(p.entries) == 0 || isName(to.host) && slices.ContainsFunc(p.entries, func(e entry) bool {
		return e.covers(to.port) &&
			(e.name == to.host || strings.HasPrefix(e.name, ".") && strings.HasSuffix(to.host, e.name))
	})
}

// allowsIP reports whether an entry with a prefix of at least minBits covers the address and port.
func (p Policy) allowsIP(ip netip.Addr, port uint16, minBits int) bool {
	return slices.ContainsFunc(p.entries, func(e entry) bool {
		return e.covers(port) && e.network.Contains(ip) && e.network.Bits() >= minBits
	})
}

func (e entry) covers(port uint16) bool {
	return e.port == 0 || e.port == port
}

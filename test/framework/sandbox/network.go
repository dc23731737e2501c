package sandbox

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
)

// network is a block 127.N.0.0/16 that one sandbox has to itself. Its programs listen on 127.N.0.1, so nobody
// takes a port between our choosing it and their binding it. Its pods get addresses from 127.N.128.0/17.
type network struct {
	host netip.Addr
	pods netip.Prefix
	lock net.Listener

	etcd, etcdPeer, apiServer            netip.AddrPort
	proxy, proxyAdmin                    netip.AddrPort
	prometheus, nodeMetrics              netip.AddrPort
	kedaHealth, kedaMetrics, kedaService netip.AddrPort
}

func claimNetwork() (*network, error) {
	const first, count = 64, 190
	var lastErr error
	for _, i := range rand.Perm(count) {
		block := byte(first + i)
		// An abstract socket's name is unique in the network namespace, and is freed when its holder dies.
		lock, err := net.Listen("unix", fmt.Sprintf("@haldane-sandbox-%d", block))
		if err != nil {
			lastErr = err
			continue
		}
		n := &network{
			host: netip.AddrFrom4([4]byte{127, block, 0, 1}),
			pods: netip.PrefixFrom(netip.AddrFrom4([4]byte{127, block, 128, 0}), 17),
			lock: lock,
		}
		err = n.choosePorts(&n.etcd, &n.etcdPeer, &n.apiServer, &n.proxy, &n.proxyAdmin,
			&n.prometheus, &n.nodeMetrics, &n.kedaHealth, &n.kedaMetrics, &n.kedaService)
		if err != nil {
			return nil, errors.Join(err, n.release())
		}
		return n, nil
	}
	return nil, fmt.Errorf("no free block of loopback addresses: stop some sandboxes: %w", lastErr)
}

// choosePorts holds each port until all are chosen, so that they differ.
func (n *network) choosePorts(addresses ...*netip.AddrPort) error {
	for _, address := range addresses {
		l, err := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(netip.AddrPortFrom(n.host, 0)))
		if err != nil {
			return fmt.Errorf("find a free port: %w", err)
		}
		defer func() { _ = l.Close() }()
		if *address, err = netip.ParseAddrPort(l.Addr().String()); err != nil {
			return err
		}
	}
	return nil
}

func (n *network) release() error { return n.lock.Close() }

func httpURL(address netip.AddrPort) string { return "http://" + address.String() }

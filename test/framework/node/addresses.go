package node

import (
	"fmt"
	"net/netip"
	"sync"
)

// addressPool goes round its range, so that a proxy's stale route meets a closed port and not a newer pod.
type addressPool struct {
	prefix netip.Prefix

	mu    sync.Mutex
	last  netip.Addr
	inUse map[netip.Addr]bool
}

func newAddressPool(prefix netip.Prefix) *addressPool {
	prefix = prefix.Masked()
	return &addressPool{prefix: prefix, last: prefix.Addr(), inUse: map[netip.Addr]bool{}}
}

func (p *addressPool) take() (netip.Addr, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for range 1 << (32 - p.prefix.Bits()) {
		if p.last = p.last.Next(); !p.prefix.Contains(p.last) {
			p.last = p.prefix.Addr()
		}
		if !p.inUse[p.last] {
			p.inUse[p.last] = true
			return p.last, nil
		}
	}
	return netip.Addr{}, fmt.Errorf("every address in %s is taken: delete some pods", p.prefix)
}

func (p *addressPool) release(address netip.Addr) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.inUse, address)
}

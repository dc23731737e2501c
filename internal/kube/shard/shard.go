// Package shard decides which of several controllers works on a Canary.
//
// A label says which shard should have a Canary, but two shards see a label change at different
// times. So a shard works only under a claim in the status, which a guarded write gives to one.
package shard

import (
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Shard is one controller's share of the Canaries. The zero value is a controller that has them
// all, and that works under no claim.
type Shard struct {
	Name     string
	Selector labels.Selector
	// Lease is its own, and Unsharded that of a controller that is no shard. Both are "<namespace>/<name>".
	Lease, Unsharded string
}

// Sharded is false of the zero value.
func (s Shard) Sharded() bool { return s.Name != "" }

// Selects reports whether a Canary with these labels should be the shard's.
func (s Shard) Selects(set map[string]string) bool {
	return !s.Sharded() || s.Selector.Matches(labels.Set(set))
}

// Claim returns what the status of the shard's Canaries holds.
func (s Shard) Claim() *v1beta1.ShardClaim {
	if !s.Sharded() {
		return nil
	}
	return &v1beta1.ShardClaim{Name: s.Name, Lease: s.Lease}
}

// Holds reports whether a Canary with this claim is the shard's to write to.
func (s Shard) Holds(claim *v1beta1.ShardClaim) bool {
	if claim == nil {
		return !s.Sharded()
	}
	return s.Sharded() && claim.Lease == s.Lease
}

// LeaseOf returns the Lease whose holder may be working on a Canary with this claim. A Canary with
// none is in effect claimed by the unsharded controller, which makes a change of mode safe.
func (s Shard) LeaseOf(claim *v1beta1.ShardClaim) string {
	if claim == nil {
		return s.Unsharded
	}
	return claim.Lease
}

// Move is what a shard does about a Canary.
type Move string

// The moves.
const (
	Ignore Move = "ignore"
	Work   Move = "work"
	// Release removes the shard's claim.
	Release Move = "release"
	// Take stores the shard's Claim, once the Lease of the present one is not held.
	Take Move = "take"
)

// Move returns what the shard does about a Canary with these labels and this claim.
func (s Shard) Move(set map[string]string, claim *v1beta1.ShardClaim) Move {
	switch selects, holds := s.Selects(set), s.Holds(claim); {
	case selects && holds:
		return Work
	case selects:
		return Take
	case holds:
		return Release
	default:
		return Ignore
	}
}

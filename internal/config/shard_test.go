package config

import (
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestAShardHasItsOwnLease(t *testing.T) {
	c := parsed(t, nil, "-shard-selector=team=a", "-shard-name=a", "-leader-election-name=lock")
	assert.Equal(t, "the Leases", []string{c.Lease().String(), c.Shard.Lease, c.Shard.Unsharded},
		[]string{"kube-system/lock-a", "kube-system/lock-a", "kube-system/lock"})
	assert.Equal(t, "leader election", c.LeaderElection, true)
	assert.Equal(t, "sharding by default", parsed(t, nil).Shard.Sharded(), false)
}

func TestAShardsNameFollowsTheMeaningOfItsSelector(t *testing.T) {
	name := func(selector string) string { return parsed(t, nil, "-shard-selector", selector).Shard.Name }
	assert.Equal(t, "the name", name("team in (a,b),team!=c,!legacy"), name(" !legacy, team != c, team in (b, a)"))
	assert.Equal(t, "whether two selectors share a name", name("team=a") == name("team=b"), false)
}

func TestBadShardFlagsAreRefused(t *testing.T) {
	for args, want := range map[string]string{
		"-shard-selector=a==(":                     "-shard-selector cannot be read",
		"-shard-name=a":                            "-shard-name needs -shard-selector",
		"-shard-selector=a -shard-name=A_":         `-shard-name "A_" cannot be`,
		"-shard-selector=a -leader-election-name=": "the Lease needs a name",
	} {
		if _, err := ProfileOf(strings.Fields(args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}

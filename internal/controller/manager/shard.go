package manager

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/shard"
)

// shardFlags give the process a share of the Canaries.
type shardFlags struct{ selector, name string }

func (s *shardFlags) declare(flags *flag.FlagSet) {
	flags.StringVar(&s.selector, "shard-selector", "", "Label `selector` of the Canaries to serve, as one shard among several. It turns leader election on.")
	flags.StringVar(&s.name, "shard-name", "", "`Name` of this shard, which ends the name of its Lease. Empty means a hash of -shard-selector.")
}

// apply gives a shard its own Lease.
func (s shardFlags) apply(c *config) error {
	selector, err := labels.Parse(s.selector)
	switch {
	case err != nil:
		return fmt.Errorf("-shard-selector cannot be read: %w: write it as for `kubectl get -l`", err)
	case selector.Empty() && s.name != "":
		return errors.New("-shard-name needs -shard-selector: set both, or neither")
	case selector.Empty():
		return nil
	}
	name := cmp.Or(s.name, hashSelector(selector))
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("-shard-name %q cannot be part of a Lease's name: use up to 63 lower-case letters, digits and hyphens", name)
	}
	c.leaderElection = true
	c.Shard = shard.Shard{Name: name, Selector: selector, Unsharded: c.lease().String()}
	if c.leaseName != "" { // which is refused
		c.leaseName += "-" + name
	}
	c.Shard.Lease = c.lease().String()
	return nil
}

// hashSelector does not depend on spaces, or on the order of terms and values.
func hashSelector(selector labels.Selector) string {
	requirements, _ := selector.Requirements()
	terms := make([]string, len(requirements))
	for i, r := range requirements {
		terms[i] = r.String()
	}
	slices.Sort(terms)
	return kube.Hash(strings.Join(terms, ","))[:8]
}

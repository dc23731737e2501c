package revision

import (
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Ids and the names of copies are read by people who may not read Secrets, and whatever follows from a Secret's data
// lets them test a guess at it. So the copy of a Secret is named after the object that the data came from, as the
// API server identifies that. Every controller arrives at the same name, and no other cluster does.

const (
	// digestLength is that of the tag in a name that follows from the data, and opaqueLength in one that does not.
	digestLength, opaqueLength = 10, 12
	// Receivers of webhooks expect Flagger's alphabet.
	idAlphabet, idLength = "456789bcdf", 10
)

var (
	// copyPattern matches the name of a config copy, ours or Flagger's, and captures the original's.
	copyPattern = regexp.MustCompile(`^(.+)` + workload.Suffix + `(-[0-9a-f]{10}|-[0-9a-f]{12})?$`)
	// idPattern finds ids in a text.
	idPattern = regexp.MustCompile(`\b[` + idAlphabet + `]{` + strconv.Itoa(idLength) + `}\b`)
)

// tagOf returns what ends the name of one of our copies, or nothing.
func tagOf(copyName string) string {
	i := strings.LastIndexByte(copyName, '-')
	if i < 0 || !strings.HasSuffix(copyName[:i], workload.Suffix) {
		return ""
	}
	return copyName[i+1:]
}

func taggedName(original, tag string) string {
	return kube.FitName(original, workload.Suffix+"-"+tag, validation.DNS1123SubdomainMaxLength)
}

// digestName names a copy after its data, as is done for ConfigMaps, and was for Secrets in format 1.
// It has the Canary's name in its hash, so two apps that read one ConfigMap share no copy.
func digestName(c *v1beta1.Canary, name workload.ConfigName, hash string) string {
	return taggedName(name.Name, kube.Hash([]string{c.Name, string(name.Kind), name.Name, hash})[:digestLength])
}

// opaqueName names the copy of a Secret after facts that are independent of its data.
func opaqueName(c *v1beta1.Canary, secret string, facts ...string) string {
	return taggedName(secret, kube.Hash(append([]string{c.Name, secret}, facts...))[:opaqueLength])
}

// versionName names the copy that is made of an original as it is now.
func versionName(c *v1beta1.Canary, original *kube.Cached[Content]) string {
	return opaqueName(c, original.Name, string(original.UID), original.ResourceVersion)
}

// IsFlaggers reports whether the copy has the name that Flagger gives one, and so can be overwritten.
func (c Config) IsFlaggers() bool { return c.Copy == c.Name+workload.Suffix }

// IsOpaque reports whether the copy has a name that says nothing of its data. A Canary has one such for given data.
func (c Config) IsOpaque() bool { return len(tagOf(c.Copy)) == opaqueLength }

// exposesDigest reports whether the copy is of a Secret, and is named after its data.
func (c Config) exposesDigest() bool {
	return c.Kind == workload.Secret && len(tagOf(c.Copy)) == digestLength
}

// newID returns an id that none of taken has. It follows from the template and the copies, so a revision that was
// pruned or lost comes back under its old id.
func (s Source) newID(taken Set) string {
	configs := Redacted(s.Configs)
	for i := range configs {
		if configs[i].exposesDigest() { // the id outlives that name, in the history
			configs[i].Copy = ""
		}
	}
	return idFrom(kube.Hash([]any{s.Template.Fingerprint, configs}), taken)
}

func (d Data) newID(taken Set) string {
	return Source{Template: d.Source.Outline(), Configs: d.Configs}.newID(taken)
}

// digestID returns the id that the source had in format 1.
func (s Source) digestID(c *v1beta1.Canary) string {
	var configs []Config
	for _, config := range s.Configs {
		config.Copy = digestName(c, config.ConfigName, config.Hash)
		configs = append(configs, config)
	}
	return idFrom(kube.Hash([]any{s.Template.Fingerprint, configs}), nil)
}

// idFrom turns a hash into an id that none of taken has.
func idFrom(hash string, taken Set) string {
	for ; ; hash = kube.Hash(hash) {
		n, _ := strconv.ParseUint(hash, 16, 64) // a Hash is 16 hex digits
		id := make([]byte, idLength)
		for i := range id {
			id[i], n = idAlphabet[n%uint64(len(idAlphabet))], n/uint64(len(idAlphabet))
		}
		if taken.Find(string(id)) == nil {
			return string(id)
		}
	}
}

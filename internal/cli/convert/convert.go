// Package convert turns Argo Rollouts into Deployments and Canaries. Argo's objects are read only through a field,
// which records what was read. Whatever is left unread is reported, so nothing can be dropped silently.
package convert

import (
	"cmp"
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/cli/manifest"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
)

// Options hold what the files do not say.
type Options struct {
	Settings snapshot.Settings
	// Namespace is that of objects that name none. It is not written into them.
	Namespace string
	// NoCanaries leaves the Canaries out of the result, once they have been checked.
	NoCanaries bool
}

// Result is the manifests that take the place of the input, and how they differ from it.
type Result struct {
	Rollouts int                          `json:"rollouts"`
	Objects  []*unstructured.Unstructured `json:"objects"`
	Findings []Finding                    `json:"findings"`
}

// Differences counts the findings that change the meaning.
func (r Result) Differences() (n int) {
	for _, f := range r.Findings {
		if f.Level == Differs {
			n++
		}
	}
	return n
}

// Run converts every Rollout among the documents, and changes none of them. It fails for input that is not valid.
func Run(ctx context.Context, files *manifest.Set, options Options) (Result, error) {
	in := newInput(files, options.Namespace)
	rollouts := in.byKind[rolloutKind]
	if len(rollouts) == 0 {
		if len(files.Errors) > 0 {
			return Result{}, files.Errors[0]
		}
		return Result{}, errors.New("there is no Rollout of argoproj.io in these files: check the path")
	}
	for _, o := range rollouts {
		if err := cmp.Or(in.err, ctx.Err()); err != nil {
			return Result{}, err
		}
		convertRollout(in, o)
	}
	result := Result{Rollouts: len(rollouts), Objects: in.output()}
	if in.err != nil {
		return Result{}, in.err
	}
	in.reportHashes(result.Objects)
	if err := in.lint(ctx, result.Objects, options); err != nil {
		return Result{}, err
	}
	if options.NoCanaries {
		result.Objects = in.withoutCanaries(result.Objects)
	}
	result.Findings = in.sorted()
	return result, nil
}

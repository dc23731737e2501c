package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/cli/discover"
	"github.com/haldane-cd/haldane/internal/cli/lint"
	"github.com/haldane-cd/haldane/internal/cli/manifest"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
)

func newLint(e *env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lint -f FILE|FOLDER|-",
		Short: "Check manifests, with no cluster",
		Long: `Check manifests, with no cluster: against the CRDs, as the controller would see them, and for traps
between them. Give it the app's other manifests too, and the CanaryPolicy that a Canary names.
It exits with 1 if it finds an error, or under --strict a warning.`,
		Example: `  kubectl haldane lint -f deploy/
  kubectl haldane lint -f deploy/ --cluster-policies
  helm template web ./chart | kubectl haldane lint -f - --strict
  kubectl haldane lint -f canary.yaml --controller-args=-mesh-provider=traefik -o json`,
	}
	e.bindControllerArgs(cmd, "where they are not the defaults")
	files := bindFiles(cmd, "A `file`, a folder to search, or - for the standard input. May be repeated")
	strict := cmd.Flags().Bool("strict", false, "Fail on warnings too")
	ignore := cmd.Flags().StringSlice("ignore", nil, "`Rules` whose findings to drop, such as FixedReplicas")
	live := cmd.Flags().Bool("cluster-policies", false, "Read from the cluster the CanaryPolicies that the files lack")
	timeout := cmd.Flags().Duration("timeout", 5*time.Minute, "How long reading and checking may take; 0 is for ever")
	cmd.RunE = func(cmd *cobra.Command, more []string) error {
		paths := slices.Concat(*files, more) // a shell turns -f *.yaml into both
		if len(paths) == 0 {
			return errors.New("name what to check: -f FILE, -f FOLDER, or -f - for the standard input")
		}
		controllers, err := discover.Assume(e.controllerFlags())
		if err != nil {
			return err
		}
		options := lint.Options{
			Settings: controllers.For("").Settings, Namespace: e.overrides.Context.Namespace, Ignore: *ignore,
			ProviderKnown: strings.Contains(strings.Join(e.controllerArgs, " "), "-mesh-provider"),
		}
		report, err := e.lint(cmd.Context(), paths, options, *live, *timeout)
		if err != nil {
			return err
		}
		failed := report.Count(lint.Error) > 0 || *strict && report.Count(lint.Warning) > 0
		return e.printAndExit(codeFor(failed), report, func() { e.printFindings(report) })
	}
	return cmd
}

func (e *env) lint(
	ctx context.Context, paths []string, o lint.Options, livePolicies bool, limit time.Duration,
) (lint.Report, error) {
	ctx, cancel := withOptionalTimeout(ctx, limit)
	defer cancel()
	report, err := untilDone(ctx, func() (lint.Report, error) {
		set, err := manifest.Read(paths, e.In)
		if err == nil && livePolicies {
			o.ClusterPolicies, err = e.listPolicies(ctx)
		}
		if err != nil {
			return lint.Report{}, err
		}
		return lint.Run(ctx, set, o)
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = exitf(ExitTimeout,
			"reading and checking %s is over the limit of %s: give fewer files, or raise --timeout",
			strings.Join(paths, ", "), limit)
	}
	return report, err
}

// listPolicies finds none in a cluster that lacks their CRD.
func (e *env) listPolicies(ctx context.Context) (*unstructured.UnstructuredList, error) {
	c, err := e.connect()
	if err != nil {
		return nil, err
	}
	list, err := c.dynamic.Resource(snapshot.Policies.GroupVersionResource).List(ctx, metav1.ListOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return &unstructured.UnstructuredList{}, nil
	case err != nil:
		return nil, fmt.Errorf("cannot list CanaryPolicies: %w: give the policy's file in place of --cluster-policies",
			err)
	}
	return list, nil
}

// printFindings prints each finding with file:line first, as a compiler does, so that editors and CI can link to it.
func (e *env) printFindings(report lint.Report) {
	colours := map[lint.Severity]colour{lint.Error: red, lint.Warning: yellow, lint.Note: faint}
	for _, f := range report.Findings {
		var place, object string
		if f.File != "" {
			place = fmt.Sprintf("%s:%d: ", f.File, f.Line)
		}
		if f.Object != "" {
			object = f.Object + ": "
		}
		e.printf("%s%s %s %s\n", e.colourize(bold, place), e.colourize(colours[f.Severity], string(f.Severity)+":"),
			oneLine(object+f.Message), e.colourize(faint, "["+f.Rule+"]"))
		if f.Template != "" {
			e.printf("    from: %s\n", oneLine(f.Template))
		}
		if f.Fix != "" {
			e.printf("    fix: %s\n", oneLine(f.Fix))
		}
	}
	e.printf("%s among %s in %s: %s, %s\n",
		plural(report.Canaries, "Canary", "Canaries"), plural(report.Objects, "object", "objects"),
		plural(report.Files, "file", "files"),
		plural(report.Count(lint.Error), "error", "errors"), plural(report.Count(lint.Warning), "warning", "warnings"))
}

// Package lint finds, with no cluster, what is wrong with manifests. It validates them against the CRDs, reports the
// problems that the controller's own code finds, and then looks for pitfalls that involve several documents.
package lint

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/cli/manifest"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
)

// Severity is how much a finding matters.
type Severity string

// The severities.
const (
	// Error is for what the API server refuses, or what stops releases.
	Error Severity = "error"
	// Warning is for what works, but hardly as meant.
	Warning Severity = "warning"
	// Note says what could not be checked, or was assumed.
	Note Severity = "note"
)

// Finding is one thing to fix or to know.
type Finding struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Template is the chart's file from which Helm rendered the object.
	Template string   `json:"template,omitempty"`
	Severity Severity `json:"severity"`
	Rule     string   `json:"rule"`
	// Object is written kind/name.
	Object  string `json:"object,omitempty"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
}

// Report holds the findings by file and line.
type Report struct {
	Files    int       `json:"files"`
	Objects  int       `json:"objects"`
	Canaries int       `json:"canaries"`
	Findings []Finding `json:"findings"`
}

// Count returns how many findings have a severity.
func (r Report) Count(severity Severity) (n int) {
	for _, f := range r.Findings {
		if f.Severity == severity {
			n++
		}
	}
	return n
}

// Options hold what the files do not say.
type Options struct {
	Settings snapshot.Settings
	// ProviderKnown is false if Settings.Provider is only the flag's default.
	ProviderKnown bool
	// Namespace is for objects that name none. If it is empty, they take that of their neighbours.
	Namespace string
	// ClusterPolicies stand in for those that the files lack. It is nil unless the cluster was asked.
	ClusterPolicies *unstructured.UnstructuredList
	// Ignore lists rules whose findings are dropped.
	Ignore []string
}

type linter struct {
	Options
	objects  []*object
	findings []Finding
	// reportBytes is the size of the findings.
	reportBytes int
	// err ends the run.
	err error
}

// Run checks the documents, and changes none. It fails only beyond a limit, for an invalid Namespace, or when ctx ends.
func Run(ctx context.Context, files *manifest.Set, options Options) (Report, error) {
	if options.Namespace != "" && !isNamespace(options.Namespace) {
		return Report{}, fmt.Errorf("%.70q is no namespace: give -n up to 63 lower-case letters, digits and hyphens",
			options.Namespace)
	}
	l := &linter{Options: options, objects: newObjects(files.Documents, options.Namespace)}
	l.recordParseErrors("Syntax", files.Errors)
	l.recordParseErrors("PassedOver", files.Skipped)
	report := Report{Files: len(files.Files), Objects: len(files.Documents)}
	for _, o := range l.objects {
		if l.stopped(ctx) {
			break
		}
		l.checkSchema(ctx, o)
		if o.ours && !o.rejected && o.GetKind() == policyKind {
			l.checkPolicy(o)
		}
		if o.ours && o.GetKind() == canaryKind {
			if report.Canaries++; report.Canaries > maxCanaries {
				l.abort(o.source.File, o.source.Line(""), errCanaries)
			}
		}
	}
	if !l.stopped(ctx) {
		l.checkDuplicates()
	}
	l.checkAmongNeighbours(ctx)
	if len(l.findings) == 0 && !slices.ContainsFunc(l.objects, func(o *object) bool { return o.ours }) {
		l.record(Finding{
			Severity: Warning, Rule: "NothingToCheck",
			Message: "there is no Canary, CanaryGroup, CanaryPolicy, MetricTemplate or AlertProvider in these files",
			Fix:     "check the path",
		})
	}
	if l.stopped(ctx) {
		return Report{}, cmp.Or(l.err, ctx.Err())
	}
	report.Findings = append([]Finding{}, l.findings...)
	slices.SortFunc(report.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Object, b.Object),
			cmp.Compare(a.Message, b.Message))
	})
	report.Findings = slices.Compact(report.Findings)
	return report, nil
}

func (l *linter) recordParseErrors(rule string, errs []manifest.ParseError) {
	for _, e := range errs {
		severity := Error
		if e.Unrelated {
			severity = Warning
		}
		l.record(Finding{File: e.File, Line: e.Line, Severity: severity, Rule: rule, Message: e.Message, Fix: e.Fix})
	}
}

// location is a line of an object.
type location struct {
	*object
	line int
}

func (l *linter) add(at location, severity Severity, rule, message, fix string) {
	l.record(Finding{
		File: at.source.File, Line: at.line, Template: at.source.Template,
		Severity: severity, Rule: rule, Object: at.GetKind() + "/" + at.GetName(), Message: message, Fix: fix,
	})
}

func (l *linter) warn(at location, rule, fix, format string, args ...any) {
	l.add(at, Warning, rule, fmt.Sprintf(format, args...), fix)
}

// The limits, beyond those of reading. docs/inspecting.md states them.
const (
	maxCanaries = 10_000
	// maxReportBytes is needed because each finding repeats its file, its object and its path.
	maxReportBytes = 8 << 20
)

var (
	errCanaries = fmt.Errorf("the input is over the limit of %d Canaries: give one environment at a time", maxCanaries)
	errReport   = fmt.Errorf("the findings are over the limit of %d MiB: give fewer files, "+
		"or drop a rule with --ignore", maxReportBytes>>20)
)

// abort ends the run with an error, unless an earlier one has ended it.
func (l *linter) abort(file string, line int, err error) {
	l.err = cmp.Or(l.err, fmt.Errorf("cannot check %s:%d: %w", file, line, err))
}

// stopped reports whether a limit or ctx has ended the run.
func (l *linter) stopped(ctx context.Context) bool { return l.err != nil || ctx.Err() != nil }

// record adds a finding to the report, unless its rule is ignored or the report is full.
func (l *linter) record(f Finding) {
	if l.err != nil || slices.Contains(l.Ignore, f.Rule) {
		return
	}
	l.reportBytes += len(f.File) + len(f.Template) + len(f.Rule) + len(f.Object) + len(f.Message) + len(f.Fix)
	if l.reportBytes > maxReportBytes {
		l.abort(f.File, f.Line, errReport)
		return
	}
	l.findings = append(l.findings, f)
}

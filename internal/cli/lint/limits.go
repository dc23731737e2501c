package lint

import (
	"context"
	"fmt"
	"slices"
)

// The limits, beyond those of reading. docs/inspecting.md states them.
const (
	maxCanaries = 10_000
	// maxReportBytes is needed because each finding repeats its file, its object and its path.
	maxReportBytes = 8 << 20
)

var (
	errCanaries = fmt.Errorf("the input is over the limit of %d Canaries: give one environment at a time", maxCanaries)
	errReport   = fmt.Errorf("the findings are over the limit of %d MiB: give fewer files, or drop a rule with --ignore",
		maxReportBytes>>20)
)

// refuse ends the run, unless it has ended.
func (l *linter) refuse(file string, line int, err error) {
	if l.err == nil {
		l.err = fmt.Errorf("cannot check %s:%d: %w", file, line, err)
	}
}

func (l *linter) stopped(ctx context.Context) bool {
	if l.err == nil {
		l.err = ctx.Err()
	}
	return l.err != nil
}

func (l *linter) limitCanaries(last *object, count int) {
	if count > maxCanaries {
		l.refuse(last.source.File, last.source.Line(""), errCanaries)
	}
}

// keep adds a finding to the report, unless its rule is ignored or the report is full.
func (l *linter) keep(f Finding) {
	if slices.Contains(l.Ignore, f.Rule) {
		return
	}
	l.reportBytes += len(f.File) + len(f.Template) + len(f.Rule) + len(f.Object) + len(f.Message) + len(f.Fix)
	if l.reportBytes > maxReportBytes {
		l.refuse(f.File, f.Line, errReport)
		return
	}
	l.findings = append(l.findings, f)
}

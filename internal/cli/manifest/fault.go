package manifest

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	errorLine = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?`)
	// lineShort matches the errors of the library's parser, which counts lines from 0 where its scanner counts from 1.
	lineShort = regexp.MustCompile(`^did not find expected (key|node content|'[-,]'|<document)`)
)

// Fault is a part of a file that is neither YAML nor JSON, or is beyond a limit.
type Fault struct {
	File         string
	Line         int
	Message, Fix string
	// Aside is true for a file that was only found in a folder, and that does not mention our API.
	Aside bool
}

func (f Fault) Error() string { return fmt.Sprintf("%s:%d: %s: %s", f.File, f.Line, f.Message, f.Fix) }

// faultIn quotes none of the text, which may be a Secret's.
func faultIn(file string, p part, err error) Fault {
	found := errorLine.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(found[1])
	cause, _, _ := strings.Cut(err.Error()[len(found[0]):], ": ")
	if lineShort.MatchString(cause) {
		line = min(line+1, strings.Count(strings.TrimRight(p.text, "\n"), "\n")+1)
	}
	f := Fault{
		File: file, Line: p.line + max(line, 1) - 1,
		Message: "this is not YAML or JSON (" + cause + ")", Fix: "correct the indentation or quoting here or just above",
	}
	switch near := lineAndNext(p.text, line); {
	case errors.Is(err, errTagDirective):
		f.Fix = "remove it"
	case strings.Contains(cause, "excessive aliasing"):
		f.Fix = fewerCopies
	case strings.Contains(near, "{{") || line == 0 && strings.Contains(p.text, "{{"):
		f.Fix = "if it is a chart's template, pipe in the output of `helm template`; if it is a query, quote it"
	case strings.Contains(near, "```"):
		f.Fix = "remove the Markdown fence"
	case strings.HasPrefix(strings.TrimSpace(p.text), "//"):
		f.Fix = "remove the comment, since JSON has none"
	case strings.Contains(p.text, "\u00a0"):
		f.Fix = "replace its no-break spaces, which come from web pages, with plain ones"
	case strings.Contains(near, "\t"):
		f.Fix = "indent with spaces, not tabs"
	}
	return f
}

func lineAndNext(text string, number int) (near string) {
	at := 0
	for line := range strings.Lines(text) {
		if at++; at > number+1 {
			break
		} else if at >= number {
			near += line
		}
	}
	return near
}

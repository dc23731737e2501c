package analysis

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/prometheus/common/model"

	"github.com/haldane-cd/haldane/internal/core/compare"
	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/internal/remote/provider"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/router/promql"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// comparison is how a check that has compare counts its two sides.
type comparison struct {
	test compare.Test
	// sources are the places where the requests may be counted. Only the first that has series is read.
	sources []countSource
	// above is the spec's: in milliseconds for request-duration, and otherwise in the histogram's own unit.
	above *float64
	// halves, if set, makes both sides out of the primary's series.
	halves func(model.Matrix) (canary, primary model.Matrix)
}

// countSource is one way in which both sides' series may be labelled and stored.
type countSource struct {
	canary, primary selectors
	// native is set if buckets select native histograms.
	native bool
	// unit is that of a histogram's edges, "s" or "ms", if it is known.
	unit string
}

// selectors are plain series selectors that end in a brace: either buckets, or the other lists.
// The requests in unreached are all bad, and are not in total.
type selectors struct{ total, bad, unreached, buckets []string }

func (c *comparison) byHistogram() bool { return c.sources[0].canary.buckets != nil }

// compare completes a check whose query has compiled.
func (c compiler) compare(check *Check) (err error) {
	tests := compare.Tests(c.canary)
	i := slices.IndexFunc(tests, func(t compare.Test) bool { return t.Index == c.index })
	if i < 0 {
		return fmt.Errorf("at most %d metrics can have compare: remove it from this one", compare.MaxTests)
	}
	compared := &comparison{test: tests[i], above: c.metric.Compare.Above}
	switch _, hasHistory := check.provider.(provider.HistoryProvider); {
	case check.source == fromInline:
		return errors.New("compare cannot count requests by a query: use a MetricTemplate that has spec.compare")
	case !hasHistory:
		return errors.New("compare needs raw samples, which only Prometheus gives: remove compare, " +
			"or change the MetricTemplate's provider")
	case check.source == fromTemplate:
		err = c.templateSelectors(compared)
	default:
		err = c.builtinSelectors(compared, check)
	}
	if err == nil && compared.above != nil && !compared.byHistogram() {
		err = errors.New("compare.above is for a histogram, and this metric counts failures: remove it")
	}
	if err == nil {
		check.comparison = compared
	}
	return err
}

func (c compiler) builtinSelectors(compared *comparison, check *Check) error {
	series, _ := c.series()                 // builtin has made sure of it
	canary, primary, _ := series.Counters() // both are empty if it cannot
	pick := func(side promql.Selectors) selectors {
		if check.source == fromDuration {
			return selectors{buckets: side.Histogram}
		}
		return selectors{total: side.Requests, bad: side.Errors, unreached: side.Unreached}
	}
	for i, side := range canary {
		s := countSource{canary: pick(side), primary: pick(primary[i]), native: side.Native, unit: "ms"}
		if side.Unit == time.Second {
			s.unit = "s"
		}
		if s.canary.total != nil || s.canary.buckets != nil {
			compared.sources = append(compared.sources, s)
		}
	}
	if compared.sources == nil {
		return fmt.Errorf("the series of provider %q do not count canary and primary apart: "+
			"remove compare, or use a MetricTemplate that has spec.compare", check.subject.router)
	}
	return nil
}

func (c compiler) templateSelectors(compared *comparison) error {
	key := c.templateKey()
	template, err := c.lookUp(key)
	if err != nil {
		return err
	}
	if template.Spec.Compare == nil {
		return fmt.Errorf("MetricTemplate %s has no spec.compare: give it bad and total, or histogram", key)
	}
	var s countSource
	c = c.using(template)
	if s.canary, err = c.sideSelectors(*template.Spec.Compare, "canary"); err == nil {
		s.primary, err = c.sideSelectors(*template.Spec.Compare, "primary")
	}
	if err != nil {
		return fmt.Errorf("MetricTemplate %s: %w", key, err)
	}
	if compared.sources = []countSource{s}; s.canary.buckets != nil {
		native := countSource{canary: s.canary.asNative(), primary: s.primary.asNative(), native: true}
		compared.sources = append(compared.sources, native)
	}
	return nil
}

// bucketName matches the end of a classic histogram's name, in a selector as selector writes it.
var bucketName = regexp.MustCompile(`([{,]__name__="[^"]*)_bucket"`)

// asNative selects the same histogram in its native form, which has no suffix.
func (s selectors) asNative() selectors {
	return selectors{buckets: []string{bucketName.ReplaceAllString(s.buckets[0], `$1"`)}}
}

func (c compiler) sideSelectors(spec v1beta1.MetricTemplateCompare, side string) (s selectors, err error) {
	one := func(field, text string) ([]string, error) {
		selector, err := c.selector(text, side)
		if other, _ := c.selector(text, "canary"); err == nil && side != "canary" && other == selector {
			err = errors.New("it selects the same series for both sides: use {{ side }}, " +
				"{{ workload }} or {{ pods }} in it")
		}
		if err != nil {
			return nil, fmt.Errorf("spec.compare.%s: %w", field, err)
		}
		return []string{selector}, nil
	}
	if spec.Histogram != "" {
		s.buckets, err = one("histogram", spec.Histogram)
	} else if s.total, err = one("total", spec.Total); err == nil {
		s.bad, err = one("bad", spec.Bad)
	}
	return s, err
}

// selector renders a template, and writes the result out afresh, so that a matcher or a range can follow it.
func (c compiler) selector(text, side string) (string, error) {
	rendered, err := c.fill(text, sideValues(c.canary, side), c.env.Sides.sideValues(side))
	if err != nil {
		return "", err
	}
	matchers, err := promParser.ParseMetricSelector(rendered)
	if err != nil || len(matchers) == 0 {
		return "", fmt.Errorf(`%s is not a plain series selector: write name{label="value"}, `+
			`with no function and no range`, httpclient.Secrets(nil).Quote(rendered))
	}
	texts := make([]string, len(matchers))
	for i, m := range matchers {
		texts[i] = m.String()
	}
	return "{" + strings.Join(texts, ",") + "}", nil
}

func sideValues(c *v1beta1.Canary, side string) template.FuncMap {
	workload := c.Spec.TargetRef.Name
	pods, primaryPods, known := router.PodPatterns(c.Spec.TargetRef)
	if side == "primary" {
		workload, pods = workload+"-primary", primaryPods
	}
	name := word("spec.targetRef.name", workload)
	return template.FuncMap{
		"side":     func() string { return side },
		"workload": name,
		"pods": func() (string, error) {
			if !known {
				return "", limitError("the names of this target's pods do not tell the sides apart: " +
					"select by {{ side }} or {{ workload }}")
			}
			_, err := name()
			return strings.ReplaceAll(pods, `\.`, "[.]"), err // so that it needs no escaping in a string
		},
	}
}

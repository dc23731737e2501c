package analysis

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/haldane-cd/haldane/internal/core/compare"
	"github.com/haldane-cd/haldane/internal/remote/fanout"
	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/internal/remote/provider"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Gather adds to each comparison the requests that have been scraped since it was last added to.
// A comparison that cannot be gathered keeps its evidence, and says why in Error.
func Gather(
	ctx context.Context, clients *httpclient.Clients, checks []Check, secret SecretReader, look compare.Look,
) compare.Look {
	gathered := fanout.Call[v1beta1.Comparison]{
		Ask: func(ctx context.Context, i int) v1beta1.Comparison {
			g, c := gatherer{clients: clients, now: look.At}, look.Comparisons[i]
			gathered, err := g.gather(ctx, checks, secret, look.Run, c)
			if gathered.Error = ""; err != nil {
				gathered = c
				gathered.Error = err.Error()
			}
			return gathered
		},
		Decisive:    func(_ int, c v1beta1.Comparison) bool { return c.Suspicion != nil && !c.DryRun },
		Concurrency: len(look.Comparisons), Grace: harmGrace,
	}.Run(ctx, len(look.Comparisons))
	answers := slices.Clone(look.Comparisons)
	for i, c := range gathered {
		if c != nil {
			answers[i] = *c
		}
	}
	return look.Answer(answers)
}

// harmGrace is how long the other comparisons are waited for once one has signs of harm.
const harmGrace = time.Second

// gatherer makes the queries for one comparison in one call of Gather.
type gatherer struct {
	*comparison
	clients *httpclient.Clients
	history provider.HistoryProvider
	query   provider.Query
	now     time.Time
}

func (g gatherer) gather(
	ctx context.Context, checks []Check, secret SecretReader, run int64, c v1beta1.Comparison,
) (_ v1beta1.Comparison, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	i := slices.IndexFunc(checks, func(check Check) bool {
		return check.comparison != nil && check.comparison.test.Key(run) == c.State.Key
	})
	if i < 0 {
		return c, fmt.Errorf("metric %s is invalid: status.problems says why", c.Name)
	}
	check := checks[i]
	g.comparison = check.comparison
	g.history, _ = check.provider.(provider.HistoryProvider) // compare has made sure of it
	if g.query, err = check.queryWithSecret(ctx, secret); err != nil {
		return c, fmt.Errorf("reading Secret %s: %w", check.Secret, err)
	}
	done, err := check.awaitTurn(ctx)
	if err != nil {
		return c, err
	}
	defer done()
	if g.byHistogram() && c.Above == nil {
		if c, err = g.chooseBucketEdge(ctx, c); err != nil {
			return c, err
		}
	}
	canary, primary, err := g.sides(ctx, c)
	if err != nil {
		return c, err
	}
	if check.source == fromTemplate {
		if c, err = g.checkSelector(ctx, c, len(canary.Bad)+len(primary.Bad) > 0); err != nil {
			return c, err
		}
	}
	return g.test.Observe(c, canary, primary, g.now), nil
}

func (g gatherer) sides(ctx context.Context, c v1beta1.Comparison) (canary, primary compare.Counters, err error) {
	s, canary, primary, err := g.firstInUse(ctx, c)
	if err == nil {
		primary, err = g.withUnreached(ctx, primary, s.primary, c)
	}
	switch {
	case err != nil:
	case g.halves != nil:
		canary.Total, primary.Total = g.halves(primary.Total)
		canary.Bad, primary.Bad = g.halves(primary.Bad)
	default:
		canary, err = g.withUnreached(ctx, canary, s.canary, c)
	}
	return canary, primary, err
}

// firstInUse reads both sides from one source, so that they are measured alike: the first in which the primary
// has series, or else the first in which the canary has.
func (g gatherer) firstInUse(
	ctx context.Context, c v1beta1.Comparison,
) (_ countSource, canary, primary compare.Counters, err error) {
	sources := slices.DeleteFunc(slices.Clone(g.sources), func(s countSource) bool {
		return g.byHistogram() && s.unit != c.Unit // the edge would mean something else
	})
	for _, s := range sources {
		if primary, err = g.counters(ctx, s, s.primary, c); err != nil || len(primary.Total) > 0 {
			if err == nil && g.halves == nil {
				canary, err = g.counters(ctx, s, s.canary, c)
			}
			return s, canary, primary, err
		}
	}
	if g.halves == nil {
		for _, s := range sources {
			if canary, err = g.counters(ctx, s, s.canary, c); err != nil || len(canary.Total) > 0 {
				return s, canary, primary, err
			}
		}
	}
	return countSource{}, canary, primary, nil
}

func (g gatherer) withUnreached(
	ctx context.Context, counters compare.Counters, side selectors, c v1beta1.Comparison,
) (compare.Counters, error) {
	failed, err := g.samples(ctx, side.unreached, c)
	counters.Total, counters.Bad = slices.Concat(counters.Total, failed), slices.Concat(counters.Bad, failed)
	return counters, err
}

func (g gatherer) counters(
	ctx context.Context, s countSource, side selectors, c v1beta1.Comparison,
) (counters compare.Counters, err error) {
	if side.buckets == nil {
		// Totals come first, so a scrape that lands in between can add errors only to a window that is still open.
		if counters.Total, err = g.samples(ctx, side.total, c); len(counters.Total) > 0 {
			counters.Bad, err = g.samples(ctx, side.bad, c)
		}
		return compare.Counters{Total: compare.Counts(counters.Total), Bad: compare.Counts(counters.Bad)}, err
	}
	wanted, above := side.buckets, compare.NativeAbove
	if !s.native {
		wanted, above = nil, compare.Above
		for _, buckets := range side.buckets {
			wanted = append(wanted, atEdge(buckets, *c.Above))
		}
	}
	buckets, err := g.samples(ctx, wanted, c)
	if counters = above(buckets, *c.Above, c.Until.Time); len(buckets) > 0 && len(counters.Total) == 0 {
		err = fmt.Errorf("a series of %s has no bucket that ends at %v: "+
			"set compare.above to an edge that both sides have", side.buckets[0], *c.Above)
	}
	return counters, err
}

func (g gatherer) samples(ctx context.Context, selectors []string, c v1beta1.Comparison) (all model.Matrix, _ error) {
	from, to := compare.Span(c, g.now)
	for _, selector := range selectors {
		query := g.query
		query.Text, query.Window, query.Now = selector, to.Sub(from), to
		matrix, err := g.history.Samples(ctx, g.clients, query)
		if err != nil {
			return nil, err
		}
		all = append(all, matrix...)
	}
	return all, nil
}

// atEdge narrows a histogram to one bucket and the total. Exporters and Prometheus spell an edge in several ways.
func atEdge(buckets string, edge float64) string {
	plain := strconv.FormatFloat(edge, 'f', -1, 64)
	spellings := []string{"+Inf", plain, plain + ".0", strconv.FormatFloat(edge, 'g', -1, 64)}
	for i := range spellings {
		spellings[i] = regexp.QuoteMeta(spellings[i])
	}
	return strings.TrimSuffix(buckets, "}") + ",le=~" + strconv.Quote(strings.Join(spellings, "|")) + "}"
}

// checkSelector finds out whether a template's selector of bad requests can match anything. One with a typo looks
// like an app with no errors. An app may export such a series only from its first error, so the last day
// is searched too.
func (g gatherer) checkSelector(ctx context.Context, c v1beta1.Comparison, seen bool) (v1beta1.Comparison, error) {
	if g.byHistogram() { // a histogram, which counts nothing at all if it is misspelt
		return c, nil
	}
	canary, primary := g.sources[0].canary.bad[0], g.sources[0].primary.bad[0]
	if c.State.Matched = c.State.Matched || seen; !c.State.Matched {
		query := g.query
		query.Text = fmt.Sprintf("count(last_over_time(%s[1d])) or count(last_over_time(%s[1d]))", primary, canary)
		query.Now = g.now
		found, err := g.history.Query(ctx, g.clients, query)
		if err != nil {
			return c, err
		}
		c.State.Matched = len(found) > 0
	}
	if c.Unmatched = ""; !c.State.Matched {
		c.Unmatched = canary
	}
	return c, nil
}

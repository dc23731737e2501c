package analysis

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"text/template"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/core/sharing"
	"github.com/haldane-cd/haldane/internal/remote/provider"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/router/promql"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const defaultWindow = time.Minute

// Env is what Compile needs to know beyond the Canary.
type Env struct {
	// MetricsServer is the Prometheus for a Canary that names none.
	MetricsServer string
	// Provider is the router for a Canary that names none. It only appears in messages.
	Provider string
	// Router has the series for the built-in checks. It may be nil.
	Router router.Router
	// Sides is nil unless the target is released in place.
	Sides *Sides
	// Template returns nil, nil when there is no such MetricTemplate.
	Template func(namespace, name string) (*v1beta1.MetricTemplate, error)
	// NoCrossNamespaceRefs refuses templates outside the Canary's namespace.
	NoCrossNamespaceRefs bool
	// Sees says whether the controller serves a namespace. If it is nil, all are served.
	Sees func(namespace string) bool
	// Sharing says which of another namespace's objects may be used.
	Sharing sharing.Rule
	// Object returns the kind and metadata of what a query reads in another namespace. If it is nil, none may be read.
	Object func(provider.Reference) (kind string, object metav1.Object, err error)
}

// Compile returns one Check for each entry of spec.analysis.metrics, in order.
// Queries are rendered but not parsed, since only the server knows its own dialect.
func Compile(c *v1beta1.Canary, env Env) []Check {
	checks := make([]Check, len(c.Spec.Analysis.Metrics))
	for i, metric := range c.Spec.Analysis.Metrics {
		checks[i] = compiler{canary: c, metric: metric, index: i, env: env}.compile()
	}
	return checks
}

// compiler makes the Check for one metric.
type compiler struct {
	canary *v1beta1.Canary
	metric v1beta1.CanaryMetric
	index  int
	env    Env
	// confineTo is the provider's type if the query is a borrowed template's, which no variable may break out of.
	confineTo string
	// ofPrimary has the check measure the primary, in the canary's place.
	ofPrimary bool
}

func (c compiler) compile() Check {
	check := Check{
		Name:    c.metric.Name,
		address: cmp.Or(c.canary.Spec.MetricsServer, c.env.MetricsServer),
		bounds:  boundsOf(c.metric),
		query:   provider.Query{Window: c.metric.Interval.Or(defaultWindow)},
		metric:  c.metric, ofPrimary: c.ofPrimary,
		onNoData: cmp.Or(c.metric.OnNoData, c.canary.Spec.Analysis.OnNoData),
		subject: subject{
			canary: c.canary.Name + "." + c.canary.Namespace,
			target: c.canary.Spec.TargetRef.Name + "." + c.canary.Namespace,
			router: cmp.Or(c.canary.Spec.Provider, c.env.Provider),
		},
	}
	var err error
	switch {
	case c.metric.TemplateRef != nil:
		err = c.template(&check)
	case c.metric.Query != "":
		err = c.inline(&check)
	default:
		err = c.builtin(&check)
	}
	if err == nil && c.metric.Compare != nil {
		err = c.compare(&check)
	}
	if err != nil {
		check.Invalid = fmt.Errorf("metric %s: %w", check.Name, err)
	}
	return check
}

func (c compiler) template(check *Check) error {
	check.source = fromTemplate
	if c.metric.Query != "" {
		return errors.New("it has both query and templateRef: remove one, or make them two metrics")
	}
	key := c.templateKey()
	template, err := c.lookUp(key)
	if err != nil {
		return err
	}
	spec := template.Spec.Provider
	check.dialect, check.address = spec.Type, spec.Address+spec.Region
	if spec.SecretRef != nil {
		check.Secret = &types.NamespacedName{Namespace: key.Namespace, Name: spec.SecretRef.Name}
	}
	check.provider, err = provider.New(provider.Config{
		Type:               spec.Type,
		Address:            spec.Address,
		Headers:            spec.Headers,
		InsecureSkipVerify: spec.InsecureSkipVerify,
		Region:             spec.Region,
		Auth:               spec.Auth,
		HasSecret:          spec.SecretRef != nil,
		HasMin:             !math.IsInf(check.bounds.min, 0),
	})
	if err == nil {
		err = c.using(template).render(check, template.Spec.Query)
	}
	if err == nil {
		err = provider.Validate(check.provider, check.query.Text)
	}
	if err == nil {
		err = c.mayRead(template, pinReference(check))
	}
	if _, named := errors.AsType[sharing.Error](err); err == nil || named {
		return err
	}
	return fmt.Errorf("MetricTemplate %s: %w", key, err)
}

func (c compiler) templateKey() types.NamespacedName {
	return types.NamespacedName{
		Namespace: cmp.Or(c.metric.TemplateRef.Namespace, c.canary.Namespace), Name: c.metric.TemplateRef.Name,
	}
}

func (c compiler) lookUp(key types.NamespacedName) (*v1beta1.MetricTemplate, error) {
	if c.env.NoCrossNamespaceRefs && key.Namespace != c.canary.Namespace {
		return nil, fmt.Errorf("MetricTemplate %s is in another namespace, which -no-cross-namespace-refs forbids: "+
			"copy it to %s", key, c.canary.Namespace)
	}
	template, err := c.env.Template(key.Namespace, key.Name)
	if err != nil {
		return nil, fmt.Errorf("MetricTemplate %s cannot be read: %w", key, err)
	}
	if template == nil {
		return nil, fmt.Errorf("MetricTemplate %s not found: create it, or correct templateRef", key)
	}
	if holds := credentialsOf(template.Spec.Provider); holds != "" {
		return template, c.mayUse(template, holds)
	}
	return template, nil
}

func (c compiler) inline(check *Check) error {
	check.source = fromInline
	if err := c.render(check, c.metric.Query); err != nil {
		return err
	}
	return check.useMetricsServer()
}

// render gives a check the query that a template makes.
func (c compiler) render(check *Check, text string) (err error) {
	side := "canary"
	if c.ofPrimary {
		side = "primary"
	}
	values := []template.FuncMap{c.env.Sides.values(), sideValues(c.canary, side), c.env.Sides.queryValues(side)}
	c.env = Env{} // A check outlives its pass, and must not keep that pass's reads.
	check.renderOver = func(window time.Duration) (string, error) {
		shorter := c
		shorter.metric.Interval = v1beta1.Duration(promDuration(window))
		return shorter.fill(text, values...)
	}
	check.query.Text, err = c.fill(text, values...)
	return err
}

// fill renders a template with the metric's values and further ones.
func (c compiler) fill(text string, extra ...template.FuncMap) (string, error) {
	query, err := render(text, c.canary, c.metric, extra...)
	if err != nil || c.confineTo == "" || len(c.metric.TemplateVariables) == 0 {
		return query, err
	}
	again := func(variables template.FuncMap) (string, error) {
		return render(text, c.canary, c.metric, append(slices.Clip(extra), variables)...)
	}
	return query, confine(query, c.confineTo, c.metric.TemplateVariables, again)
}

func (c compiler) builtin(check *Check) error {
	query := promql.Series.SuccessRate
	switch check.Name {
	case v1beta1.RequestSuccessRateMetric:
		check.source = fromSuccessRate
	case v1beta1.RequestDurationMetric:
		check.source, query = fromDuration, promql.Series.Duration
		check.bounds = bounds{min: math.Trunc(check.bounds.min), max: math.Trunc(check.bounds.max)}
	default:
		return fmt.Errorf("it has no query: add a templateRef, or name it %s or %s", v1beta1.RequestSuccessRateMetric,
			v1beta1.RequestDurationMetric)
	}
	if check.query.Window < time.Millisecond {
		return fmt.Errorf("interval %s covers no samples: make it at least twice the scrape interval",
			c.metric.Interval)
	}
	series, ok := c.series()
	if !ok {
		return fmt.Errorf("provider %q has no such built-in check: add a templateRef", check.subject.router)
	}
	if c.ofPrimary {
		if series.Primary == nil {
			return errNoPrimarySeries
		}
		series.Canary, series.Primary = series.Primary, nil
	}
	check.query.Text, check.query.NoLatencyOffset = query(series, promDuration(check.query.Window)), true
	check.renderOver = func(window time.Duration) (string, error) { return query(series, promDuration(window)), nil }
	check.native = func(window time.Duration) string { return query(series.Native(), promDuration(window)) }
	check.requests = &requests{series: series, needed: c.canary.MinRequests(c.metric)}
	return check.useMetricsServer()
}

func (c compiler) series() (promql.Series, bool) {
	if c.env.Router == nil {
		return promql.Series{}, false
	}
	return c.env.Router.Series(c.canary)
}

func (c *Check) useMetricsServer() (err error) {
	if c.provider, err = provider.New(provider.Config{Type: provider.Prometheus, Address: c.address}); err != nil {
		return fmt.Errorf("%w (in spec.metricsServer, or the -metrics-server flag)", err)
	}
	return nil
}

// promDuration writes d in PromQL, which has neither the fractions nor the long units that an interval may have.
func promDuration(d time.Duration) string {
	switch {
	case d%time.Minute == 0:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d%time.Second == 0:
		return fmt.Sprintf("%ds", d/time.Second)
	default:
		return fmt.Sprintf("%dms", d.Milliseconds())
	}
}

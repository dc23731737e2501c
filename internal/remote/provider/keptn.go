package provider

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	keptnGroup = "metrics.keptn.sh"
	// An Analysis has analysisTimeout to complete, which leaves the exchange time to say so.
	analysisTimeout = 10 * time.Second
	analysisPoll    = 500 * time.Millisecond
)

// keptn reads a KeptnMetric or runs an Analysis, through the API server and as the controller.
// The fields are those of the CRDs in keptn/lifecycle-toolkit 2.5.
type keptn struct{}

func newKeptn(Config) (Provider, error) { return keptn{}, nil }

var (
	keptnMetrics     = schema.GroupResource{Group: keptnGroup, Resource: "keptnmetrics"}
	keptnDefinitions = schema.GroupResource{Group: keptnGroup, Resource: "analysisdefinitions"}

	// KeptnKinds are those that a query can name.
	KeptnKinds = map[schema.GroupResource]string{keptnMetrics: "KeptnMetric", keptnDefinitions: "AnalysisDefinition"}
	// KeptnVersions are tried in order, since older releases of Keptn lack v1.
	KeptnVersions = []string{"v1", "v1beta1"}
)

// keptnQuery is KIND/NAMESPACE/NAME, and for an analysis then /DURATION/KEY=VALUE;KEY=VALUE.
type keptnQuery struct {
	analysis        bool
	namespace, name string
	recent          time.Duration
	args            map[string]string
}

func (k keptn) validate(text string) error {
	_, err := k.parse(text)
	return err
}

func (k keptn) reference(text string) Reference {
	q, _ := k.parse(text)
	ref := Reference{Namespace: q.namespace, Resource: keptnMetrics, Name: q.name, AsController: true}
	if q.analysis {
		ref.Resource = keptnDefinitions
	}
	return ref
}

func (keptn) parse(text string) (keptnQuery, error) {
	parts := make([]string, 5)
	copy(parts, strings.SplitN(strings.TrimSpace(text), "/", len(parts)))
	kind := strings.ToLower(parts[0])
	q := keptnQuery{namespace: strings.ToLower(parts[1]), name: strings.ToLower(parts[2])}
	q.analysis = kind == "analysis" || kind == "analyses"
	if !q.analysis && strings.TrimSuffix(kind, "s") != "keptnmetric" || len(validation.IsDNS1123Subdomain(q.name)) > 0 {
		return q, errors.New("the query is malformed: write keptnmetric/NAMESPACE/NAME, " +
			"or analysis/NAMESPACE/DEFINITION/DURATION/KEY=VALUE;KEY=VALUE")
	}
	if !q.analysis {
		return q, checkNamespace(q.namespace)
	}
	if q.recent = v1beta1.Duration(strings.ToLower(cmp.Or(parts[3], "1m"))).Or(0); q.recent == 0 {
		return q, errors.New("the query's duration is malformed: write one such as 90s or 5m")
	}
	q.args = map[string]string{}
	for arg := range strings.FieldsFuncSeq(parts[4], func(r rune) bool { return r == ';' }) {
		name, value, ok := strings.Cut(arg, "=")
		if !ok {
			return q, errors.New("the query's arguments are malformed: write KEY=VALUE;KEY=VALUE")
		}
		q.args[name] = value
	}
	return q, checkNamespace(q.namespace)
}

func (q keptnQuery) path(version, resource string) string {
	return "apis/" + keptnGroup + "/" + version + "/namespaces/" + q.namespace + "/" + resource
}

func (k keptn) Query(ctx context.Context, _ *httpclient.Clients, query Query) (series []Series, err error) {
	q, err := k.parse(query.Text)
	if err != nil {
		return nil, err
	}
	e, err := query.Identity.asController()
	if err != nil {
		return nil, err
	}
	ask := q.readMetric
	if q.analysis {
		ask = q.runAnalysis
	}
	for _, version := range KeptnVersions {
		var value float64
		if value, err = ask(ctx, e, version, query.period()); err == nil {
			return []Series{{Value: value}}, nil
		}
		if !hasStatus(err, http.StatusNotFound) {
			return nil, err
		}
	}
	return nil, fmt.Errorf("%w (install Keptn, or correct the query's names)", err)
}

type keptnMetric struct {
	Spec struct {
		Range struct {
			Interval      string `json:"interval"`
			StoredResults int    `json:"storedResults"`
		} `json:"range"`
	} `json:"spec"`
	Status struct {
		keptnResult
		IntervalResults []keptnResult `json:"intervalResults"`
	} `json:"status"`
}

type keptnResult struct {
	Value       *number   `json:"value"`
	ErrMsg      string    `json:"errMsg"`
	LastUpdated time.Time `json:"lastUpdated"`
}

// latestResult chooses by the spec, since Keptn leaves behind what it wrote before storedResults was set or removed.
func (m keptnMetric) latestResult() keptnResult {
	switch results := m.Status.IntervalResults; {
	case m.Spec.Range.StoredResults == 0:
		return m.Status.keptnResult
	case len(results) == 0:
		return keptnResult{}
	default:
		return results[len(results)-1]
	}
}

func (q keptnQuery) readMetric(ctx context.Context, e *exchange, version string, period period) (float64, error) {
	metric, err := call[keptnMetric](ctx, e, get(q.path(version, "keptnmetrics")+"/"+q.name, nil))
	if err != nil {
		return 0, err
	}
	result := metric.latestResult()
	if result.ErrMsg != "" {
		return 0, fmt.Errorf("KeptnMetric %s/%s has an error: %s", q.namespace, q.name, e.secrets.Quote(result.ErrMsg))
	}
	interval := v1beta1.Duration(metric.Spec.Range.Interval).Or(0)
	return period.valueEndingAt(result.LastUpdated, interval, result.Value.float()), nil
}

type keptnAnalysis struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Definition struct {
			Name string `json:"name"`
		} `json:"analysisDefinition"`
		Timeframe struct {
			Recent string `json:"recent"`
		} `json:"timeframe"`
		Args map[string]string `json:"args,omitempty"`
	} `json:"spec"`
	Status struct {
		State string `json:"state"`
		Pass  bool   `json:"pass"`
	} `json:"status,omitzero"`
}

// newAnalysis builds an Analysis with a random name of its own, so that it can be deleted even if the reply to its
// creation is lost.
func (q keptnQuery) newAnalysis(version string) keptnAnalysis {
	suffix := make([]byte, 3)
	_, _ = rand.Read(suffix) // It never fails.
	stem := strings.TrimRight(q.name[:min(len(q.name), validation.DNS1123SubdomainMaxLength-7)], ".-")

	var analysis keptnAnalysis
	analysis.APIVersion, analysis.Kind = keptnGroup+"/"+version, "Analysis"
	analysis.Name = fmt.Sprintf("%s-%x", stem, suffix)
	analysis.Labels = map[string]string{"app.kubernetes.io/managed-by": "haldane"}
	analysis.Spec.Definition.Name, analysis.Spec.Args = q.name, q.args
	analysis.Spec.Timeframe.Recent = q.recent.String()
	return analysis
}

// runAnalysis gives 1 for a pass and 0 for a failure. It deletes its Analysis however it ends.
func (q keptnQuery) runAnalysis(ctx context.Context, e *exchange, version string, period period) (float64, error) {
	// An Analysis must not reach back before the revision's traffic.
	if q.recent = min(q.recent, period.to.Sub(period.since).Truncate(time.Second)); q.recent <= 0 {
		return math.NaN(), nil
	}
	analysis, collection := q.newAnalysis(version), q.path(version, "analyses")
	object := collection + "/" + analysis.Name
	_, err := e.send(ctx, postJSON(collection, nil, analysis))
	if failed, refused := errors.AsType[statusError](err); !refused || failed.status >= http.StatusInternalServerError {
		defer func() {
			// The verdict stands even if this fails. The label then finds what was left.
			_, _ = newExchange(e.client, e.address).send(context.WithoutCancel(ctx),
				request{method: http.MethodDelete, path: object})
		}()
	}
	for timeout := time.After(analysisTimeout); err == nil && analysis.Status.State != "Completed"; {
		select {
		case <-time.After(analysisPoll):
			analysis, err = call[keptnAnalysis](ctx, e, get(object, nil))
		case <-timeout:
			err = fmt.Errorf("the Analysis of %s/%s did not complete within %s: check that the AnalysisDefinition "+
				"exists, and that Keptn runs analyses", q.namespace, q.name, analysisTimeout)
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	if analysis.Status.Pass {
		return 1, err
	}
	return 0, err
}

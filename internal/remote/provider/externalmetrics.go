package provider

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/url"
	"regexp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

// externalMetrics lists from external.metrics.k8s.io/v1beta1, whose types are in kubernetes/metrics.
type externalMetrics struct {
	// server has no address if the API server is to be asked.
	server
	// asController is true if there is neither an address nor a token.
	asController bool
}

func newExternalMetrics(config Config) (_ Provider, err error) {
	provider := externalMetrics{asController: config.Address == "" && !config.HasSecret}
	if config.Address != "" {
		provider.server, err = newServer(config, "")
	}
	return provider, err
}

func (x externalMetrics) validate(text string) error {
	_, _, err := parseExternalMetric(text)
	return err
}

func (x externalMetrics) reference(text string) Reference {
	_, namespace, _ := parseExternalMetric(text)
	return Reference{Namespace: namespace, AsController: x.asController}
}

func parseExternalMetric(text string) (_ request, namespace string, _ error) {
	name, rawParams, _ := strings.Cut(strings.TrimSpace(text), "?")
	name, nameErr := url.PathUnescape(name)
	namespace, metric, found := strings.Cut(name, "/")
	if !found {
		namespace, metric = "", name
	}
	namespace = cmp.Or(namespace, "default")
	params, err := url.ParseQuery(rawParams)
	if nameErr != nil || err != nil || strings.Trim(metric, ".") == "" || strings.ContainsAny(metric, "/%\n") {
		return request{}, "",
			errors.New("the query is malformed: write NAMESPACE/METRIC, or NAMESPACE/METRIC?labelSelector=SELECTOR")
	}
	selector := params.Get("labelSelector")
	if _, err := labels.Parse(selector); err != nil {
		return request{}, "", errors.New("the query's labelSelector is malformed: " +
			httpclient.Secrets(nil).Quote(err.Error()))
	}
	// The name is a resource, which Kubernetes's own clients put in lower case.
	r := get("apis/external.metrics.k8s.io/v1beta1/namespaces/"+namespace+"/"+url.PathEscape(strings.ToLower(metric)),
		nil)
	if selector != "" {
		r.params = url.Values{"labelSelector": {selector}}
	}
	return r, namespace, checkNamespace(namespace)
}

// connect starts an exchange. The controller's credentials go nowhere but to the API server.
func (x externalMetrics) connect(clients *httpclient.Clients, query Query) (*exchange, error) {
	switch {
	case x.address != nil:
		return x.openAuthorized(clients, query)
	case query.Secret != nil:
		e, err := query.Identity.asBearer(query.secretValue("token"))
		return e, cmp.Or(err, query.requireKeys("token"))
	default:
		return query.Identity.asController()
	}
}

type externalMetricList struct {
	Kind  string `json:"kind"`
	Items []struct {
		Labels    map[string]string `json:"metricLabels"`
		Timestamp time.Time         `json:"timestamp"`
		// Window is the seconds over which a rate was worked out.
		Window int32  `json:"window"`
		Value  string `json:"value"`
	} `json:"items"`
}

func (x externalMetrics) Query(ctx context.Context, clients *httpclient.Clients, query Query) ([]Series, error) {
	r, _, err := parseExternalMetric(query.Text)
	if err != nil {
		return nil, err
	}
	e, err := x.connect(clients, query)
	if err != nil {
		return nil, err
	}
	e.header.Set("Accept", "application/json")
	list, err := call[externalMetricList](ctx, e, r)
	if err != nil {
		return nil, err
	}
	if list.Kind != "ExternalMetricValueList" {
		return nil, e.errNotAResult()
	}
	period, series := query.period(), make([]Series, len(list.Items))
	for i, item := range list.Items {
		value, err := parseQuantity(item.Value)
		if err != nil {
			return nil, err
		}
		if !item.Timestamp.IsZero() {
			value = period.valueEndingAt(item.Timestamp, time.Duration(item.Window)*time.Second, value)
		}
		series[i] = Series{Labels: item.Labels, Value: value}
	}
	return series, nil
}

// boundedQuantity bounds the digits and the exponent, since quantities have arbitrary precision.
var boundedQuantity = regexp.MustCompile(`^[-+]?[0-9.]{1,64}([a-zA-Z]{0,2}|[eE][-+]?[0-9]{1,3})$`)

func parseQuantity(text string) (float64, error) {
	if text == "" {
		return math.NaN(), nil
	}
	if !boundedQuantity.MatchString(text) {
		return 0, errNotANumber
	}
	quantity, err := resource.ParseQuantity(text)
	if err != nil {
		return 0, errNotANumber
	}
	return quantity.AsApproximateFloat64(), nil
}

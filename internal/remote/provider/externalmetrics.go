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
// Its server has no address if the API server is to be asked.
type externalMetrics struct{ server }

func newExternalMetrics(config Config) (Provider, error) {
	if config.Address == "" {
		return externalMetrics{server{Config: config}}, nil
	}
	return newAtAddress[externalMetrics](config)
}

func (externalMetrics) validate(text string) error {
	_, _, err := parseExternalMetric(text)
	return err
}

func (x externalMetrics) reference(text string) Reference {
	_, namespace, _ := parseExternalMetric(text)
	return Reference{Namespace: namespace, AsController: x.Address == "" && !x.HasSecret}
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
		return request{}, "", errors.New("the query is malformed: " +
			"write NAMESPACE/METRIC, or NAMESPACE/METRIC?labelSelector=SELECTOR")
	}
	selector := params.Get("labelSelector")
	if _, err := labels.Parse(selector); err != nil {
		return request{}, "", errors.New("the query's labelSelector is malformed: " + quoteError(err))
	}
	// The name is a resource, which Kubernetes's own clients put in lower case.
	metric = url.PathEscape(strings.ToLower(metric))
	r := get("apis/external.metrics.k8s.io/v1beta1/namespaces/"+namespace+"/"+metric, nil)
	if selector != "" {
		r.params = url.Values{"labelSelector": {selector}}
	}
	return r, namespace, checkNamespace(namespace)
}

// connect starts an exchange. The controller's credentials go nowhere but to the API server.
func (x externalMetrics) connect(clients *httpclient.Clients, query Query) (*exchange, error) {
	if x.address != nil {
		return x.openAuthorized(clients, query)
	}
	e, err := query.Identity.asController()
	if err != nil || query.Secret == nil {
		return e, err
	}
	e.client = query.Identity.anonymous // A user's token stands alone.
	e.setCredential("Authorization", "Bearer ", query.secretValue("token"))
	return e, query.requireKeys("token")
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
	if err = cmp.Or(err, e.checkReply("", list.Kind == "ExternalMetricValueList")); err != nil {
		return nil, err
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

// Package provider fetches numbers from monitoring systems. It does not judge them.
//
// To add a provider, write one file and add one line to providers.
package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

// Prometheus is the provider type of built-in and inline checks.
const Prometheus = "prometheus"

var providers = map[string]providerType{
	Prometheus:        {build: newPrometheus, syntax: promQLSyntax},
	"cloudwatch":      {build: newCloudWatch, syntax: syntax{word: wordWith("./:-")}},
	"datadog":         {build: newDatadog, syntax: syntax{word: wordWith("./:*-")}},
	"dynatrace":       {build: newDynatrace, syntax: dynatraceSyntax},
	"externalmetrics": {build: newExternalMetrics, syntax: syntax{word: wordWith(".|:-")}, readsNamespaces: true},
	"graphite":        {build: newAtAddress[graphite]},
	"influxdb":        {build: newAtAddress[influxDB], syntax: influxSyntax},
	"json":            {build: newAtAddress[jsonEndpoint], syntax: syntax{keepsURLEscapes: true}},
	"keptn":           {build: newKeptn, readsNamespaces: true},
	"newrelic":        {build: newNewRelic, syntax: nrqlSyntax},
	"splunk":          {build: newSplunk, syntax: signalFlowSyntax},
	"stackdriver":     {build: newStackdriver, syntax: mqlSyntax},
}

// providerType is one value of a MetricTemplate's provider.type. Only build is required.
type providerType struct {
	build  func(Config) (Provider, error)
	syntax syntax
	// readsNamespaces is true if its queries have a Reference.
	readsNamespaces bool
}

// Config says where a provider is and how to speak to it.
type Config struct {
	Type               string
	Address            string
	Headers            map[string][]string
	InsecureSkipVerify bool
	Region             string
	// Auth is how requests to Prometheus are signed, if they are.
	Auth string
	// HasSecret says whether queries will come with a Secret.
	HasSecret bool
	// HasMin says whether a low value fails the check.
	HasMin bool
}

// Provider answers queries. It is safe for concurrent use and holds nothing that needs closing.
type Provider interface {
	// Query returns the current value of every series that matches, and none
	// when there is no data. It ends within a time limit of its own, and its
	// error holds no credential.
	Query(context.Context, *httpclient.Clients, Query) ([]Series, error)
}

// Query is one question to a provider.
type Query struct {
	// Text is in the provider's own language, and is sent as it is but for its range of time.
	Text string
	// Window is the period in question, for languages that cannot say it in Text.
	Window time.Duration
	// Secret is the data of the provider's Secret. It is nil only when there is no secretRef.
	Secret map[string][]byte
	// Since is when the revision's traffic began. A value that covers earlier time is not its own.
	Since time.Time
	// Now is the end of the period. Zero means the present.
	Now time.Time
	// NoLatencyOffset asks for the period as given, where a provider would move it back to wait for late samples.
	NoLatencyOffset bool
	// Identity is the controller's own. It is nil in any other program.
	Identity *Identity
}

// Series is the value of one series, which may be NaN or infinite.
type Series struct {
	Labels map[string]string
	Value  float64
}

// New checks a configuration and returns its provider. It is cheap and makes no request.
func New(config Config) (Provider, error) {
	t, ok := providers[config.Type]
	if !ok {
		supported := strings.Join(slices.Sorted(maps.Keys(providers)), ", ")
		return nil, fmt.Errorf("provider type %q is not known: use one of %s", config.Type, supported)
	}
	if config.Auth != "" && config.Type != Prometheus {
		return nil, fmt.Errorf("auth is for Prometheus, and not for %s: remove it", config.Type)
	}
	return t.build(config)
}

// Validate finds what is wrong with a query whose form is Haldane's to parse. It makes no request.
func Validate(provider Provider, text string) error {
	if parser, ok := provider.(interface{ validate(string) error }); ok {
		return parser.validate(text)
	}
	return nil
}

// Reference is what a query reads from a namespace of the cluster. It is zero for most providers.
type Reference struct {
	Namespace string
	// Resource and Name are empty for an external metric, which is no object.
	Resource schema.GroupResource
	Name     string
	// AsController is true if the query is made with the controller's rights.
	AsController bool
}

// ReferenceOf returns what a query reads from the cluster. The query must be one that Validate accepts.
func ReferenceOf(provider Provider, text string) Reference {
	if p, ok := provider.(interface{ reference(string) Reference }); ok {
		return p.reference(text)
	}
	return Reference{}
}

// ReadsNamespaces reports whether queries to a type of provider have a Reference.
func ReadsNamespaces(provider string) bool { return providers[provider].readsNamespaces }

// checkNamespace rejects a name that is not a namespace's, so that it cannot alter a path.
func checkNamespace(namespace string) error {
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return fmt.Errorf("the query's namespace %.70q is not the name of one", namespace)
	}
	return nil
}

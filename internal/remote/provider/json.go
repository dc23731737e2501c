package provider

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v2"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/util/jsonpath"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

const maxJSONPath = 512

// jsonEndpoint reads numbers out of any JSON reply, with the JSONPath of kubectl.
type jsonEndpoint struct{ server }

// jsonQuery is the query, which is written in YAML.
type jsonQuery struct {
	// Path is below the address, and may have parameters.
	Path string `yaml:"path"`
	// Body, if set, is sent by POST.
	Body     string `yaml:"body"`
	JSONPath string `yaml:"jsonPath"`

	request request
	// many is true if JSONPath can select more than one value.
	many bool
}

func (jsonEndpoint) validate(text string) error {
	_, err := parseJSONQuery(text)
	return err
}

func parseJSONQuery(text string) (q jsonQuery, err error) {
	// Straight into strings: by way of JSON, a few aliases could expand to gigabytes.
	if err := yaml.UnmarshalStrict([]byte(text), &q); err != nil {
		return q, errors.New("the query must be YAML with the strings jsonPath, path and body: " + quoteError(err))
	}
	below, err := url.Parse(q.Path)
	if err != nil || below.Scheme != "" || below.Host != "" || slices.Contains(strings.Split(below.Path, "/"), "..") {
		return q, errors.New("the query's path is not below the address: write it as /stats?app=web")
	}
	params, err := url.ParseQuery(below.RawQuery)
	if err != nil {
		return q, errors.New("the parameters in the query's path are malformed: escape their values with urlquery")
	}
	if q.request = get(below.EscapedPath(), params); q.Body != "" {
		q.request.method, q.request.contentType, q.request.body = http.MethodPost, "application/json", []byte(q.Body)
	}
	if q.JSONPath = strings.TrimSpace(q.JSONPath); !strings.HasPrefix(q.JSONPath, "{") {
		q.JSONPath = "{" + q.JSONPath + "}"
	}
	q.many, err = checkJSONPath(q.JSONPath)
	return q, err
}

// checkJSONPath allows one step that selects many values. Unions and recursive descent can multiply
// the work without end, and a second wildcard silently drops what follows an empty list.
func checkJSONPath(path string) (many bool, err error) {
	if path == "{}" || len(path) > maxJSONPath {
		return false, fmt.Errorf("the query needs a jsonPath of at most %d bytes, such as .errors.rate", maxJSONPath)
	}
	parsed, err := jsonpath.Parse("jsonPath", path)
	if err != nil {
		return false, errors.New("the query's jsonPath is malformed: " + quoteError(err))
	}
	branches := countFanOuts(parsed.Root)
	if len(parsed.Root.Nodes) != 1 || parsed.Root.Nodes[0].Type() != jsonpath.NodeList || branches > 1 {
		return false, errors.New("the query's jsonPath is too general: " +
			"use fields, indexes, and at most one wildcard, slice or filter")
	}
	return branches == 1, nil
}

// countFanOuts counts the steps that select many values. A step that is not allowed counts as two.
func countFanOuts(node jsonpath.Node) (count int) {
	switch node := node.(type) {
	case *jsonpath.ListNode:
		for _, inner := range node.Nodes {
			count += countFanOuts(inner)
		}
	case *jsonpath.FilterNode:
		count = 1 + countFanOuts(node.Left) + countFanOuts(node.Right)
	case *jsonpath.ArrayNode:
		if !node.Params[1].Derived { // Only a plain index has its end derived from its start.
			count = 1
		}
	case *jsonpath.WildcardNode:
		count = 1
	case *jsonpath.RecursiveNode, *jsonpath.UnionNode, *jsonpath.IdentifierNode:
		count = 2
	}
	return count
}

func (j jsonEndpoint) Query(ctx context.Context, clients *httpclient.Clients, query Query) ([]Series, error) {
	q, err := parseJSONQuery(query.Text)
	if err != nil {
		return nil, err
	}
	e, err := j.openAuthorized(clients, query)
	if err != nil {
		return nil, err
	}
	if e.header.Get("Accept") == "" {
		e.header.Set("Accept", "application/json")
	}
	body, err := e.send(ctx, q.request)
	if err != nil {
		return nil, err
	}
	var document any
	if kjson.Unmarshal(body, &document) != nil { // It keeps integers, which a filter compares only with integers.
		return nil, e.errNotAResult()
	}
	return q.find(document)
}

// find returns the values at the JSONPath. Its errors repeat nothing of the document, which the check's author may have
// no right to read.
func (q jsonQuery) find(document any) (series []Series, err error) {
	if document == nil {
		return nil, nil
	}
	path := jsonpath.New("jsonPath").AllowMissingKeys(true)
	if err := path.Parse(q.JSONPath); err != nil {
		return nil, err
	}
	found, err := path.FindResults(document)
	switch {
	case err != nil && !q.many && strings.Contains(err.Error(), "out of bounds"):
		return nil, nil
	case err != nil:
		return nil, errors.New("the query's jsonPath does not fit the reply: check its indexes, " +
			"and that a filter compares like with like")
	}
	for _, match := range slices.Concat(found...) {
		value, err := numberOf(match)
		if err != nil {
			return nil, err
		}
		series = append(series, Series{Value: value})
	}
	return series, nil
}

func numberOf(match reflect.Value) (float64, error) {
	if !match.IsValid() {
		return math.NaN(), nil
	}
	switch value := match.Interface().(type) {
	case nil:
		return math.NaN(), nil
	case float64, int64, bool, string:
		return parseNumber(fmt.Sprint(value))
	}
	return 0, errors.New("the query's jsonPath selects an object or a list: select numbers, as .items[*].value does")
}

package provider

import (
	"math/rand/v2"
	"strings"
	"testing"
)

// A template's author writes these queries, and they are parsed on a worker.
func TestNoQueryUpsetsAParser(t *testing.T) {
	pieces := strings.Fields(
		`. .. a [ ] [*] [0] [-1: ] [?( @ ) == > " ' { } $ * , / % ; = & ? \ 1 range end analysis/ target=`)
	document := map[string]any{"a": []any{nil, int64(1), "a", map[string]any{"a": nil}, []any{}}}
	random := rand.New(rand.NewPCG(1, 2))
	accepted := 0
	for range 3000 {
		var text string
		for range 1 + random.IntN(6) {
			text += pieces[random.IntN(len(pieces))]
		}
		for _, provider := range []Provider{graphite{}, keptn{}, externalMetrics{}} {
			_ = Validate(provider, text)
		}
		if q, err := parseJSONQuery("jsonPath: |\n  .a" + text); err == nil {
			accepted++
			if series, _ := q.find(document); len(series) > 5 {
				t.Errorf("%s selects %d values of 5", q.JSONPath, len(series))
			}
		}
	}
	if accepted < 100 {
		t.Errorf("only %d paths were tried on the document", accepted)
	}
}

package kube

import (
	"encoding/json"
	"os"
	"testing"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/haldane-cd/haldane/internal/kube/client"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/fuzz"
)

func FuzzHashedBytesAreThoseOfMarshal(f *testing.F) {
	seeds := []string{`{"b":[1,2.5,true,null,{},[],"x"],"a":{"<k>":"\"\\&\u2028\u007f\u00e9\n"},"":""}`}
	fuzz.Text(f, 500, seeds, func(t *testing.T, text string) {
		fields := map[string]any{}
		_ = utiljson.Unmarshal([]byte(text), &fields) // whatever it leaves will do
		value := []any{text, fields, map[string]any(nil), []any(nil), int32(1), map[string]string{"z": text}}
		if want, _ := json.Marshal(value); string(appendJSON(nil, value)) != string(want) {
			t.Errorf("got  %s\nwant %s", appendJSON(nil, value), want)
		}
	})
}

func BenchmarkJSON(b *testing.B) {
	data, _ := os.ReadFile("client/testdata/deployment.json")
	object, err := client.Fields(data)
	assert.Must(b, err)
	b.Run("ours", func(b *testing.B) {
		for b.Loop() {
			JSON(object["spec"])
		}
	})
	b.Run("encoding-json", func(b *testing.B) {
		for b.Loop() {
			_, _ = json.Marshal(object["spec"])
		}
	})
}

package sandbox

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"slices"

	"github.com/prometheus/common/model"
)

// Record stores samples in Prometheus by remote write, so that a test can give it a past. They must be from
// the last half hour, and in order within each series.
func (s *Sandbox) Record(ctx context.Context, matrix model.Matrix) error {
	return RecordAt(ctx, s.PrometheusURL, matrix)
}

// RecordAt is Record for the store at a URL. Native histograms must have exponential buckets, eight to a doubling.
func RecordAt(ctx context.Context, url string, matrix model.Matrix) error {
	body := bytes.NewReader(asSnappy(writeRequest(matrix)))
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url+"/api/v1/write", body)
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/x-protobuf")
	req.Header.Set("Content-Encoding", "snappy")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusNoContent {
		reason, _ := io.ReadAll(resp.Body)
		return fmt.Errorf("remote write: %s: %s", resp.Status, reason)
	}
	return nil
}

const varint, fixed64, nested = 0, 1, 2 // protobuf's wire types

func field(to []byte, number byte, content []byte) []byte {
	return append(binary.AppendUvarint(append(to, number<<3|nested), uint64(len(content))), content...)
}

func double(to []byte, value model.FloatString) []byte {
	return binary.LittleEndian.AppendUint64(to, math.Float64bits(float64(value)))
}

// nativeHistogram encodes a histogram with counts in floats, and a span for each bucket.
func nativeHistogram(s model.SampleHistogramPair) []byte {
	const schema = 3
	message := double([]byte{2<<3 | fixed64}, s.Histogram.Count)
	message = double(append(message, 3<<3|fixed64), s.Histogram.Sum)
	message = binary.AppendVarint(append(message, 4<<3|varint), schema)
	var counts []byte
	var next int64
	for _, b := range s.Histogram.Buckets {
		index := int64(math.Round(math.Log2(float64(b.Upper)) * (1 << schema)))
		message = field(message, 11, append(binary.AppendVarint([]byte{1<<3 | varint}, index-next), 2<<3|varint, 1))
		counts, next = double(counts, b.Count), index+1
	}
	return binary.AppendUvarint(append(field(message, 13, counts), 15<<3|varint), uint64(s.Timestamp))
}

// writeRequest encodes the message directly, since Prometheus's own types would bring in three more modules.
func writeRequest(matrix model.Matrix) (request []byte) {
	for _, stream := range matrix {
		var series []byte
		for _, name := range slices.Sorted(maps.Keys(stream.Metric)) {
			series = field(series, 1, field(field(nil, 1, []byte(name)), 2, []byte(stream.Metric[name])))
		}
		for _, s := range stream.Values {
			value := binary.LittleEndian.AppendUint64([]byte{1<<3 | fixed64}, math.Float64bits(float64(s.Value)))
			series = field(series, 2, binary.AppendUvarint(append(value, 2<<3|varint), uint64(s.Timestamp)))
		}
		for _, s := range stream.Histograms {
			series = field(series, 4, nativeHistogram(s))
		}
		request = field(request, 1, series)
	}
	return request
}

// asSnappy makes a block of one uncompressed literal.
func asSnappy(data []byte) []byte {
	const longLiteral = 63 << 2 // its length, less one, follows in four bytes
	block := append(binary.AppendUvarint(nil, uint64(len(data))), longLiteral)
	return append(binary.LittleEndian.AppendUint32(block, uint32(len(data)-1)), data...)
}

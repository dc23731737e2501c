package provider

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

// splunk runs a SignalFlow program through POST /v2/signalflow/execute, whose reply is server-sent events.
// That is the SSE transport of signalfx/signalflow-client-python, which it recommends for single computations.
type splunk struct{ server }

// splunkAPIHost is a realm's API host, which has a stream host beside it.
var splunkAPIHost = regexp.MustCompile(
	`^(https://)api(\.([a-z0-9]+\.)?(signalfx\.com|observability\.splunkcloud\.com))\b`)

var signalFlowSyntax = syntax{word: operand, enclosures: []enclosure{
	quoted(`"""`, bareText), quoted(`'''`, bareText), quoted(`"`, bareText), quoted(`'`, bareText), lineComment("#"),
}}

func newSplunk(config Config) (Provider, error) {
	if rest, ok := strings.CutPrefix(config.Address, "ws"); ok {
		config.Address = "http" + rest
	}
	config.Address = splunkAPIHost.ReplaceAllString(config.Address, "${1}stream$2")
	config.Address = strings.TrimSuffix(strings.TrimSuffix(config.Address, "/"), "/v2/signalflow")
	s, err := newServer(config, "")
	return splunk{s}, cmp.Or(err, config.requireSecret("sf_token_key"))
}

var (
	splunkFills = regexp.MustCompile(`\.fill\s*\(|extrapolation\s*=\s*['"](zero|last_value)`)
	splunkOver  = regexp.MustCompile(`\bover\s*=\s*(?:duration\s*\(\s*)?['"](\w+)`)
)

func (splunk) timing(text string) timing {
	settling := settlingIfFilled(splunkFills, text, hostedSettling)
	return timing{settling: settling, rolling: longestDuration(splunkOver, text)}
}

func (s splunk) Query(ctx context.Context, clients *httpclient.Clients, query Query) ([]Series, error) {
	e, err := s.open(clients, query.certificates())
	if err = cmp.Or(err, query.requireKeys("sf_token_key")); err != nil {
		return nil, err
	}
	e.setCredential("X-SF-Token", "", query.secretValue("sf_token_key"))
	e.read = readSignalFlowStream
	period := query.settledPeriod(s.timing(query.Text))
	if !period.hasBegun() {
		return noData(), nil
	}
	start, stop := formatInt(period.from.UnixMilli()), formatInt(period.to.UnixMilli())
	stream, err := e.send(ctx, request{
		method: http.MethodPost, path: "v2/signalflow/execute", contentType: "text/plain", body: []byte(query.Text),
		params: url.Values{"start": {start}, "stop": {stop}, "immediate": {"true"}},
	})
	if err != nil {
		return nil, err
	}
	job := signalFlowJob{exchange: e, resolutions: map[string]time.Duration{}, found: pointsBySeries{}}
	if err := job.parse(string(stream)); err != nil {
		return nil, err
	}
	return job.found.series("tsId", period), nil
}

var lastSignalFlowEvent = regexp.MustCompile(`"event"\s*:\s*"(END_OF_CHANNEL|CHANNEL_ABORT)"|^event: ?error\s*$`)

// readSignalFlowStream stops after a job's last event, whether or not the server then hangs up.
func readSignalFlowStream(body io.Reader) (stream []byte, err error) {
	lines, last := bufio.NewReader(body), false
	for {
		line, err := lines.ReadBytes('\n')
		stream = append(stream, line...)
		switch {
		case errors.Is(err, io.EOF), last && len(bytes.TrimSpace(line)) == 0:
			return stream, nil
		case err != nil:
			return nil, err
		}
		last = last || len(line) < 1<<10 && lastSignalFlowEvent.Match(line)
	}
}

// signalFlowJob gathers the events of one computation.
type signalFlowJob struct {
	*exchange
	resolutions map[string]time.Duration
	found       pointsBySeries
	ended       bool
}

// signalFlowEvent has the fields of every type of event that matters here.
type signalFlowEvent struct {
	Event      string `json:"event"`
	TSID       string `json:"tsId"`
	Properties struct {
		Resolution int64 `json:"sf_resolutionMs"`
	} `json:"properties"`
	Time int64 `json:"logicalTimestampMs"`
	Data []struct {
		TSID  string  `json:"tsId"`
		Value *number `json:"value"`
	} `json:"data"`
	Message struct {
		Code string `json:"messageCode"`
	} `json:"message"`
}

func (j *signalFlowJob) parse(stream string) error {
	var kind string
	var data []byte
	for line := range strings.Lines(stream + "\n\n") {
		field, value, _ := strings.Cut(line, ":")
		switch {
		case field == "event":
			kind = strings.TrimSpace(value)
		case field == "data":
			data = append(data, value...)
		case strings.TrimSpace(line) == "":
			if err := j.handle(kind, data); err != nil || j.ended {
				return err
			}
			kind, data = "", nil
		}
	}
	if len(j.resolutions) > 0 {
		return errors.New("the reply was cut short: the job did not end")
	}
	return j.errNotAResult()
}

func (j *signalFlowJob) handle(kind string, data []byte) error {
	var event signalFlowEvent
	switch kind {
	case "error":
		return j.errInReply(string(data))
	case "control-message", "metadata", "data", "message":
		if json.Unmarshal(data, &event) != nil {
			return j.errNotAResult()
		}
	}
	switch {
	case event.Event == "CHANNEL_ABORT":
		return j.errInReply(string(data))
	case event.Message.Code == "FIND_LIMITED_RESULT_SET":
		return errors.New("the program matches more series than Splunk will read: narrow its filter")
	case kind == "metadata":
		j.resolutions[event.TSID] = time.Duration(event.Properties.Resolution) * time.Millisecond
	}
	j.ended = event.Event == "END_OF_CHANNEL"
	for _, datum := range event.Data {
		end := time.UnixMilli(event.Time)
		j.found[datum.TSID] = append(j.found[datum.TSID],
			point{start: end.Add(-j.resolutions[datum.TSID]), end: end, value: datum.Value.float()})
	}
	return nil
}

package provider

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/client-go/rest"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// The clock of every test. The revision's traffic began in minute 5, and minute 10 is not over.
var (
	minuteZero = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	testSince  = minuteZero.Add(5*time.Minute + 10*time.Second)
	testNow    = minuteZero.Add(10*time.Minute + 30*time.Second)
)

// planted is in every credential, and must be in no message.
const planted = "s3cr3t-0123456789"

// sample is one minute's value: a number, null or NaN.
type sample struct {
	minute int
	value  string
}

func (s sample) start() time.Time { return minuteZero.Add(time.Duration(s.minute) * time.Minute) }
func (s sample) end() time.Time   { return s.start().Add(time.Minute) }

// json writes NaN as a string, since JSON has no such number.
func (s sample) json() string { return strings.Replace(s.value, "NaN", `"NaN"`, 1) }

// track is one series.
type track struct {
	name    string
	samples []sample
}

func (t track) last() sample { return t.samples[len(t.samples)-1] }

func one(name, value string) track { return track{name, []sample{{9, value}}} }

// trait is something that a vendor's replies can express.
type trait int

const (
	manySeries trait = 1 << iota
	// stamped replies say when a value was taken.
	stamped
	// history is several points in a series.
	history
	paged
)

// dialect is one way to ask one provider, and a server that answers as its vendor documents.
type dialect struct {
	config Config
	text   string
	secret map[string]string
	traits trait
	// settles is how long after testNow the dialect is asked, so that its period ends then.
	settles time.Duration
	// inCluster dialects go to the API server, and not to an address.
	inCluster bool
	// request lists parts of the request line, the headers and the body.
	request []string
	// reply writes one page. next is empty for the last.
	reply func(tracks []track, next string) string
}

func secretOf(keys map[string]string) (secret map[string][]byte) {
	for name, value := range keys {
		if secret == nil {
			secret = map[string][]byte{}
		}
		secret[name] = []byte(value)
	}
	return secret
}

// identityAt is a controller whose API server is at an address.
func identityAt(t *testing.T, address string) *Identity {
	t.Helper()
	identity, err := NewIdentity(&rest.Config{Host: address, BearerToken: "controller-" + planted})
	assert.Must(t, err)
	return identity
}

// TestMain keeps the clouds' libraries, which read the real environment, from finding credentials
// there or looking for a metadata server.
func TestMain(m *testing.M) {
	var errs []error
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			errs = append(errs, os.Unsetenv(name))
		}
	}
	for _, name := range []string{"GOOGLE_APPLICATION_CREDENTIALS", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"} {
		errs = append(errs, os.Setenv(name, os.DevNull))
	}
	if err := errors.Join(append(errs, os.Setenv("AWS_EC2_METADATA_DISABLED", "true"))...); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// at returns a provider and a query for a local server.
func (d dialect) at(t *testing.T, address string) (Provider, Query) {
	t.Helper()
	query := Query{Text: d.text, Window: time.Minute, Secret: secretOf(d.secret), Since: testSince}
	query.Now = testNow.Add(d.settles)
	if d.config.HasSecret = d.secret != nil; d.inCluster {
		query.Identity = identityAt(t, address)
	} else {
		d.config.Address = address + d.config.Address
	}
	provider, err := New(d.config)
	assert.Must(t, err)
	assert.Must(t, Validate(provider, d.text))
	return provider, query
}

func (d dialect) ask(t *testing.T, handler http.HandlerFunc) ([]Series, error) {
	t.Helper()
	provider, query := d.at(t, serve(t, handler))
	return provider.Query(t.Context(), anywhere(), query)
}

func anywhere() *httpclient.Clients { return httpclient.NewClients(httpclient.Policy{}) }

func answer(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

// dump is a request as one text, with its parameters decoded.
func dump(r *http.Request) string {
	body, _ := io.ReadAll(r.Body)
	var text strings.Builder
	fmt.Fprintln(&text, r.Method, r.URL.Path, r.URL.Query())
	_ = r.Header.Write(&text)
	return text.String() + string(body)
}

// wantNumbers ignores order, and series with no data.
func wantNumbers(t *testing.T, series []Series, err error, want ...float64) {
	t.Helper()
	assert.Must(t, err)
	var got []float64
	for _, s := range series {
		if !math.IsNaN(s.Value) {
			got = append(got, s.Value)
		}
	}
	slices.Sort(got)
	if diff := gocmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("the numbers differ (-want +got):\n%s", diff)
	}
}

// conform runs a test on each dialect that has the traits.
func conform(t *testing.T, traits trait, test func(*testing.T, dialect)) {
	t.Helper()
	for name, d := range dialects() {
		if d.traits&traits == traits {
			t.Run(name, func(t *testing.T) { test(t, d) })
		}
	}
}

func TestConformanceCoversEveryProvider(t *testing.T) {
	covered := map[string]bool{}
	for _, d := range dialects() {
		covered[d.config.Type] = true
	}
	for name := range providers {
		if !covered[name] {
			t.Errorf("provider %s has no dialect", name)
		}
	}
}

func TestConformanceOfRequests(t *testing.T) {
	conform(t, 0, func(t *testing.T, d dialect) {
		t.Helper()
		series, err := d.ask(t, func(w http.ResponseWriter, r *http.Request) {
			assert.Contains(t, dump(r), d.request...)
			answer(d.reply([]track{one("a", "1.5")}, ""))(w, r)
		})
		wantNumbers(t, series, err, 1.5)
	})
}

func TestConformanceOfValues(t *testing.T) {
	series := func(samples ...sample) []track { return []track{{"a", samples}} }
	for name, tc := range map[string]struct {
		traits trait
		tracks []track
		want   []float64
	}{
		"zero is a number": {0, []track{one("a", "0")}, []float64{0}},
		"negative":         {0, []track{one("a", "-2")}, []float64{-2}},
		"empty is no data": {0, nil, nil},
		"null is no data":  {0, []track{one("a", "null")}, nil},
		"NaN is no data":   {0, []track{one("a", "NaN")}, nil},
		"every series counts": {manySeries, []track{one("a", "1"), one("b", "null"), one("c", "9"), one("d", "2")},
			[]float64{1, 2, 9}},
		"an earlier revision's":  {stamped, series(sample{3, "1"}), nil},
		"the newest":             {history, series(sample{7, "1"}, sample{8, "3"}, sample{9, "2"}), []float64{2}},
		"not the unfinished":     {history, series(sample{8, "1"}, sample{9, "2"}, sample{10, "3"}), []float64{2}},
		"late points are passed": {history, series(sample{7, "1"}, sample{8, "2"}, sample{9, "null"}), []float64{2}},
		"nulls reach no further": {history, series(sample{3, "1"}, sample{4, "null"}, sample{9, "null"}), nil},
		"shared with an earlier": {history, series(sample{5, "1"}, sample{6, "null"}), nil},
	} {
		t.Run(name, func(t *testing.T) {
			conform(t, tc.traits, func(t *testing.T, d dialect) {
				t.Helper()
				got, err := d.ask(t, answer(d.reply(tc.tracks, "")))
				wantNumbers(t, got, err, tc.want...)
			})
		})
	}
}

func TestConformanceOfPaging(t *testing.T) {
	conform(t, paged, func(t *testing.T, d dialect) {
		t.Helper()
		series, err := d.ask(t, func(w http.ResponseWriter, r *http.Request) {
			if strings.Contains(dump(r), "page-two") {
				answer(d.reply([]track{one("b", "9")}, ""))(w, r)
			} else {
				answer(d.reply([]track{one("a", "1")}, "page-two"))(w, r)
			}
		})
		wantNumbers(t, series, err, 1, 9)

		endless := d.reply([]track{one("a", "1")}, "again")
		_, err = d.ask(t, answer(endless))
		wantError(t, err, "more than 50 pages")
		_, err = d.ask(t, answer(endless+strings.Repeat(" ", maxReplyBytes/2)))
		wantError(t, err, "larger than 4 MiB")
	})
}

func TestConformanceOfRefusals(t *testing.T) {
	conform(t, 0, func(t *testing.T, d dialect) {
		t.Helper()
		for _, status := range []int{401, 403, 429, 500, 503} {
			_, err := d.ask(t, func(w http.ResponseWriter, r *http.Request) {
				w.WriteHeader(status)
				_, _ = fmt.Fprint(w, "no: ", r.Header)
			})
			wantError(t, err, fmt.Sprintf("status %d from 127.0.0.1", status))
			if strings.Contains(err.Error(), planted) || strings.Contains(err.Error(), "eyJ") {
				t.Errorf("a credential is in %q", err)
			}
		}
	})
}

func TestConformanceOfBadReplies(t *testing.T) {
	huge := strings.Repeat("x", maxReplyBytes+1)
	conform(t, 0, func(t *testing.T, d dialect) {
		t.Helper()
		_, err := d.ask(t, answer(huge))
		wantError(t, err, "larger than 4 MiB")
		_, err = d.ask(t, answer("<html>Sign in</html>"))
		wantError(t, err, "not a query result")
		_, err = d.ask(t, func(w http.ResponseWriter, r *http.Request) {
			body := d.reply([]track{one("a", "1")}, "")
			w.Header().Set("Content-Length", fmt.Sprint(len(body)))
			answer(body[:len(body)/2])(w, r)
		})
		wantError(t, err, "cut short")
	})
}

// All hang at once, so that the test takes one time limit and not twenty.
func TestConformanceOfHangs(t *testing.T) {
	t.Parallel()
	var queries sync.WaitGroup
	for name, d := range dialects() {
		provider, query := d.at(t, serve(t, func(_ http.ResponseWriter, r *http.Request) {
			dump(r)
			<-r.Context().Done()
		}))
		queries.Go(func() {
			if _, err := provider.Query(t.Context(), anywhere(), query); err == nil ||
				!strings.Contains(err.Error(), "no reply from 127.0.0.1") {
				t.Errorf("%s: got error %v", name, err)
			}
		})
	}
	queries.Wait()
}

func TestConformanceOfCancellation(t *testing.T) {
	conform(t, 0, func(t *testing.T, d dialect) {
		t.Helper()
		ctx, cancel := context.WithCancel(t.Context())
		provider, query := d.at(t, serve(t, func(_ http.ResponseWriter, r *http.Request) {
			dump(r)
			cancel()
			<-r.Context().Done()
		}))
		_, err := provider.Query(ctx, anywhere(), query)
		wantError(t, err, "context canceled")
	})
}

func TestConformanceOfGuards(t *testing.T) {
	closed, err := httpclient.ParsePolicy("elsewhere.test")
	assert.Must(t, err)
	conform(t, 0, func(t *testing.T, d dialect) {
		t.Helper()
		if !d.inCluster {
			provider, query := d.at(t,
				serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a refused host was asked") }))
			_, err := provider.Query(t.Context(), httpclient.NewClients(closed), query)
			wantError(t, err, "-allowed-hosts")
		}
		other := serve(t, func(_ http.ResponseWriter, r *http.Request) {
			if seen := dump(r); d.inCluster || strings.Contains(seen, planted) || r.Header.Get("Authorization") != "" {
				t.Errorf("a redirect led to:\n%s", seen)
			}
		})
		_, _ = d.ask(t, http.RedirectHandler(other, http.StatusTemporaryRedirect).ServeHTTP)
	})
}

func TestConformanceOfSecrets(t *testing.T) {
	conform(t, 0, func(t *testing.T, d dialect) {
		t.Helper()
		if d.secret == nil {
			return
		}
		provider, query := d.at(t, serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") }))
		query.Secret = map[string][]byte{
			"misspelt": []byte(planted), "aws_access_key_id": []byte(planted), "serviceAccountKey": []byte(planted),
		}
		_, err := provider.Query(t.Context(), anywhere(), query)
		wantError(t, err, "the Secret")
		if strings.Contains(err.Error(), planted) {
			t.Errorf("a credential is in %q", err)
		}
	})
}

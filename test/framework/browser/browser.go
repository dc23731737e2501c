// Package browser runs headless Chromium for tests, and speaks as much WebDriver to it as they need.
package browser

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/haldane-cd/haldane/test/framework/internal/process"
)

// waitLimit bounds the start and each request.
const waitLimit = 2 * time.Minute

// Browser is one window.
type Browser struct {
	driver *process.Process
	// url is that of the session, once there is one.
	url string
}

// Programs returns the paths of Chromium and its driver, from CHROMIUM and CHROMEDRIVER or else from PATH.
func Programs() (chromium, driver string, _ error) {
	chromium, noChromium := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	driver, noDriver := exec.LookPath(cmp.Or(os.Getenv("CHROMEDRIVER"), "chromedriver"))
	if err := errors.Join(noChromium, noDriver); err != nil {
		return "", "", fmt.Errorf("no browser: install Debian's chromium and chromium-driver, "+
			"or set CHROMIUM and CHROMEDRIVER to the programs' paths:\n%w", err)
	}
	return chromium, driver, nil
}

// Start opens a window, with its profile and log in dir.
func Start(ctx context.Context, dir string) (*Browser, error) {
	chromium, driver, err := Programs()
	if err != nil {
		return nil, err
	}
	log := filepath.Join(dir, "chromedriver.log")
	b := &Browser{}
	if b.driver, err = process.Start(process.Spec{Path: driver, Args: []string{"--port=0"}, Log: log}); err != nil {
		return nil, err
	}
	if err = b.awaitDriver(ctx, log); err == nil {
		err = b.openSession(chromium, dir)
	}
	if err != nil {
		b.driver.Kill()
		return nil, b.driver.Explain(err)
	}
	return b, nil
}

var listening = regexp.MustCompile(`started successfully on port (\d+)\.`)

func (b *Browser) awaitDriver(ctx context.Context, log string) error {
	return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, waitLimit, true, func(context.Context) (bool, error) {
		select {
		case <-b.driver.Done():
			return false, errors.New("it exited")
		default:
		}
		output, err := os.ReadFile(log)
		if match := listening.FindSubmatch(output); match != nil {
			b.url = "http://127.0.0.1:" + string(match[1])
		}
		return b.url != "", err
	})
}

type object = map[string]any

func (b *Browser) openSession(chromium, dir string) error {
	// The pipe leaves no debugging port open, and ends the browser if its driver dies.
	args := []string{
		"--headless", "--remote-debugging-pipe", "--user-data-dir=" + filepath.Join(dir, "profile"),
		"--hide-scrollbars",
		"--disable-gpu", "--disable-quic", "--disable-dev-shm-usage", "--no-first-run", "--no-proxy-server",
		"--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it does not start as root otherwise
	}
	var session struct{ SessionID string }
	err := b.post("/session", object{"capabilities": object{"alwaysMatch": object{
		"goog:chromeOptions": object{"binary": chromium, "args": args},
		"goog:loggingPrefs":  object{"browser": "WARNING"},
		"timeouts":           object{"script": waitLimit.Milliseconds()},
	}}}, &session)
	b.url += "/session/" + session.SessionID
	return err
}

// Stop closes the browser and its driver.
func (b *Browser) Stop() error {
	defer b.driver.Kill()
	return b.call(http.MethodDelete, "", object{}, nil)
}

func (b *Browser) post(path string, body object, value any) error {
	return b.call(http.MethodPost, path, body, value)
}

// call decodes the reply's value into value, unless that is nil.
func (b *Browser) call(method, path string, body object, value any) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequest(method, b.url+path, bytes.NewReader(data))
	if err != nil {
		return err
	}
	response, err := (&http.Client{Timeout: waitLimit}).Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	var failure struct{ Message string }
	if response.StatusCode != http.StatusOK {
		value = &failure
	}
	if err := json.NewDecoder(response.Body).Decode(&struct{ Value any }{value}); err != nil ||
		response.StatusCode == http.StatusOK {
		return err
	}
	return fmt.Errorf("WebDriver %s: %s", path, failure.Message)
}

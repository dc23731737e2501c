package browser

import (
	"errors"
	"slices"
	"time"
)

// WebDriver's codes for keys that have no character.
const (
	Tab    = "\uE004"
	Enter  = "\uE007"
	Escape = "\uE00C"
	Down   = "\uE015"
)

// Open goes to an address, and waits for it to load.
func (b *Browser) Open(url string) error { return b.post("/url", object{"url": url}, nil) }

// Run calls the body of a function in the page, awaits what it returns, and decodes that into result.
func (b *Browser) Run(result any, script string, args ...any) error {
	return b.post("/execute/sync", object{"script": script, "args": append([]any{}, args...)}, result)
}

// Text returns what a person can read in the elements that match a CSS selector.
func (b *Browser) Text(selector string) (text string, _ error) {
	err := b.Run(&text, `return [...document.querySelectorAll(arguments[0])].filter((e) => `+
		`e.checkVisibility()).map((e) => e.innerText).join('\n')`, selector)
	return text, err
}

// Click presses the mouse on the first element that matches.
func (b *Browser) Click(selector string) error {
	var element struct {
		ID string `json:"element-6066-11e4-a52e-4f735466cecf"`
	}
	if err := b.post("/element", object{"using": "css selector", "value": selector}, &element); err != nil {
		return err
	}
	return b.post("/element/"+element.ID+"/click", object{}, nil)
}

// Type presses keys, wherever the focus is.
func (b *Browser) Type(keys string) error {
	var actions []object
	for _, key := range keys {
		actions = append(actions, object{"type": "keyDown", "value": string(key)},
			object{"type": "keyUp", "value": string(key)})
	}
	return b.post("/actions", object{"actions": []object{{"type": "key", "id": "keyboard", "actions": actions}}}, nil)
}

// Screen is what the page is shown on.
type Screen struct {
	Width int
	// Scheme is the system's preference: light or dark.
	Scheme string
}

// Use puts the page on a screen.
func (b *Browser) Use(s Screen) error {
	if err := b.devTools("Emulation.setEmulatedMedia",
		object{"features": []object{{"name": "prefers-color-scheme", "value": s.Scheme}}}, nil); err != nil {
		return err
	}
	return b.devTools("Emulation.setDeviceMetricsOverride",
		object{"width": s.Width, "height": 800, "deviceScaleFactor": 1.5, "mobile": false}, nil)
}

// Screenshot returns the whole page as a PNG.
func (b *Browser) Screenshot() ([]byte, error) {
	var shot struct{ Data []byte }
	err := b.devTools("Page.captureScreenshot", object{"captureBeyondViewport": true}, &shot)
	return shot.Data, err
}

// CPUTime is what the page's main thread has used since the first call, or since a later navigation.
// Unlike the clock, it hardly depends on the machine's load.
func (b *Browser) CPUTime() (time.Duration, error) {
	var reply struct {
		Metrics []struct {
			Name  string
			Value float64
		}
	}
	err := errors.Join(b.devTools("Performance.enable", object{}, nil),
		b.devTools("Performance.getMetrics", object{}, &reply))
	for _, metric := range reply.Metrics {
		if metric.Name == "ThreadTime" {
			return time.Duration(metric.Value * float64(time.Second)), err
		}
	}
	return 0, errors.Join(err, errors.New("the browser reports no ThreadTime"))
}

func (b *Browser) devTools(command string, params object, result any) error {
	return b.post("/goog/cdp/execute", object{"cmd": command, "params": params}, result)
}

// ConsoleMessage is a warning or an error in the console.
type ConsoleMessage struct{ Source, Message string }

// ConsoleErrors returns those since the last call, other than for requests that were refused.
func (b *Browser) ConsoleErrors() (all []ConsoleMessage, _ error) {
	err := b.post("/se/log", object{"type": "browser"}, &all)
	return slices.DeleteFunc(all, func(c ConsoleMessage) bool { return c.Source == "network" }), err
}

//go:build browser

package release

import (
	"fmt"
	"testing"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/browser"
)

func TestABrowserDrawsAGroupAndAbortsIt(t *testing.T) {
	api, web := installGatedPair(t)
	api.push("2")
	web.push("2")
	p, d := tab{openBrowser(t), web}, web.startDashboard(t, "--namespace="+web.namespace)
	click := func(selector string) {
		t.Helper()
		assert.Eventually(t, waitLimit, func() error { return p.Click(selector) })
	}
	assert.Must(t, p.Open(d.address))
	p.awaitText(`.rows [href$="/group/shop"]`, "api → web", "Needs approval", "2/2")
	p.checkThemesAndWidths("group-list")

	click(`.rows [href$="/group/shop"]`)
	p.awaitText(".stages .done", "Stage 1", "api", "Promoted", "app:2")
	p.awaitText(".stages [aria-current]", "Stage 2", "web", "Needs approval", "50%")
	p.checkThemesAndWidths("group")
	click(".stages [data-key=web] a")
	p.awaitText(".heading", "Deployment/web", "member of group/shop")
	click(".heading .link")
	p.awaitText("h1", "group/shop")

	const markup = `<img src=x><b>&amp;</b>`
	click(fmt.Sprintf(".commands [data-verb=%s]", v1beta1.VerbAbort))
	p.awaitText("dialog", web.namespace+"/group/shop", "are undone")
	p.press(markup + browser.Enter)
	p.awaitText(".heading", "Aborted", "Retry")
	p.awaitText(".stages", "Undone", "Rolled back")
	p.awaitText(".now", markup)
	p.awaitText(".runs", "Release 1", "abort by", markup)
	p.awaitTrue(`!document.querySelector('main img, main b')`)
	p.checkThemesAndWidths("group-aborted")

	p.press(browser.Escape)
	p.awaitText(":focus", "group/shop")
	p.awaitText(".rows", "Back with group")
}

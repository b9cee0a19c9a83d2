//go:build browser

package browsertest

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func TestAFinishedRun(t *testing.T) {
	b := open(t, start(t, "", fraud).address)
	b.shows("#phase", "Finished")
	b.shows(".box", "9 keys", "3 dead letters")
	b.shows(".label", "accepted10 rows")
	b.await(`document.querySelectorAll("#throughput .series").length === 2`)
	b.await(`document.querySelectorAll("#watermarks .series").length === 6`)
	b.await(`[...document.querySelectorAll(".box .name")].every((name) => name.scrollWidth <= name.clientWidth)`)
	b.shoot("light")

	b.click(".box", "rules")
	b.shows("#panel", "unloaded", "What it last reported")
	b.shoot("resource")

	b.click(".label", "unique")
	b.click("input", "")
	b.press("p03")
	b.await(`document.querySelectorAll("a.row").length === 1`)
	b.click("a.row", "p03")
	b.shows(".trail", "Made by dedupe", "Read from the input", "Fired in tally", "blocked card", "Written to the sink decisions")
	b.shoot("trail")

	b.useScheme("dark")
	b.click(".trail .chip", "c13")
	b.shows(".found", `{card: "c13"}`)
	b.click(".chips .chip", "c01")
	b.shows(".found", "cents: 50000")
	b.await(`getComputedStyle(document.body).backgroundColor === "rgb(24, 28, 35)"`)
	b.shoot("dark")

	b.useScheme("light")
	b.resize(420, 800)
	b.await(`document.documentElement.scrollWidth <= 420`)
	b.shoot("narrow")
	b.await(`performance.getEntriesByType("resource").every(({ name }) => name.startsWith(location.origin))`)
}

func TestSteppingByKeyboard(t *testing.T) {
	r := start(t, "", shop, "--paused")
	b := open(t, r.address)
	b.shows("#progress", "before the first batch")
	for batch := 1; !b.has(".box", "dedupe4 keys · 4 timers"); batch++ {
		b.shows("#phase", "Paused")
		b.press("s")
		b.shows("#progress", fmt.Sprintf("after batch %d:", batch))
	}
	b.shows(".box.current", "dedupe")

	b.pressUntil(kb.Tab, "#canvas a:focus-visible", "orders")
	b.pressUntil(kb.ArrowDown, ".box:focus-visible", "screen")
	b.press(kb.Enter)
	b.shows("#panel:focus h2", "screen")
	b.pressUntil(kb.Tab, "a:focus", "screened")
	b.press(kb.Enter)
	b.shows("a.row", "bob")
	b.pressUntil(kb.Tab, "a.row:focus", "bob")
	b.press(kb.Enter)
	b.shows(".trail", "Read by dedupe")
	b.pressUntil(kb.Tab, ".trail a:focus", "dedupe")
	b.press(kb.Enter)
	b.shows("h2", "dedupe")
	b.pressUntil(kb.Tab, "input:focus", "")
	b.press("sg", kb.Enter) // These are shortcuts anywhere else.
	b.shows(".found .bad", "id")
	b.press(kb.Backspace, kb.Backspace, "6", kb.Enter)
	b.shows("dd", "4 in, 4 out")
	b.shows(".found", "true", "fires at 2025-03-02 11:10:00")
	b.shows("#phase", "Paused")
	b.shoot("paused")

	b.press(kb.Escape)
	b.shows(".box:focus", "dedupe")
	b.press("g")
	b.shows("#phase", "Finished")
	b.shows(".found", "It has no pending timers")
	b.press(kb.Escape)
	b.shows(".attention", "hourly · was 24h behind, held by timer dedupe/expire")
	b.shoot("lag")

	r.stop()
	b.click(".label", "unique")
	b.shows("#phase", "flowdev has stopped")
}

// events returns rows for the pipeline of forty, one for each second.
func events(from, to int) string {
	var rows strings.Builder
	for i := from; i < to; i++ {
		fmt.Fprintf(&rows, `{"user":"u%d","note":"","amount":%d,"at":"2026-01-01T%02d:%02d:%02dZ"}`+"\n", i%97, i, i/3600, i/60%60, i%60)
	}
	return rows.String()
}

func TestFortyComputationsRunAndFail(t *testing.T) {
	r := start(t, events(0, 10), forty, "--input", "web=-", "--input", "shops="+tempFile(t, "shops.jsonl", events(0, 500)))
	b := open(t, r.address)
	b.await(`document.querySelectorAll(".box.computation").length === 40`)
	b.shows("#phase", "Running")
	sent := 10
	send := func() {
		r.send(events(sent, sent+20))
		sent += 20
		b.shows(".label", fmt.Sprint("web", sent))
	}
	for range 10 {
		send()
	}
	for !b.has("#canvas:has(path.flowing) .label .accent", "/s") {
		send()
	}
	b.shoot("forty")
	b.click("button", "Fit")
	b.await(`((v) => v.scrollHeight <= v.clientHeight && v.scrollWidth <= v.clientWidth)(document.querySelector("#viewport"))`)
	b.useScheme("dark")
	b.shoot("forty-fitted")
	b.useScheme("light")

	b.click("button", "Pause")
	b.shows("#phase", "Paus")
	const markup = `<img src=x onerror=alert(1)></pre><h1>`
	r.send(fmt.Sprintf(`{"user":%q,"note":%[1]q,"amount":-9007199254740993,"at":"2026-01-01T00:04:00Z"}`+"\n", markup))
	b.shows("#phase", "Paused")
	b.press("+++")
	b.click("button", "Go on")
	b.shows("#phase", "Failed")
	b.shows(".box.failed", "north_rate")
	b.shows(".failure pre", "the amount of "+markup+" is negative")
	b.shows(".failure .row", markup, "-9007199254740993")
	b.await(`!document.querySelector("main img, main h1")`)
	b.shoot("failed")
	b.click(".failure .row", "")
	b.shows(".trail", "Made by north_clean", "Its batch failed", markup)
	b.await(`!document.querySelector("main img, main h1")`)
}

func TestThePageLivesThroughAnOutage(t *testing.T) {
	t.Setenv("DEPOT_OUTAGE", "1000000")
	b := open(t, start(t, "", depot, "--input", tempFile(t, "parcels.jsonl", `{"owner":"ann","sent":"2026-01-01T00:00:00Z"}`)).address)
	b.click(".box", "retried")
	b.shows(".failure", "the scales are down")
	b.shows("#phase", "Running")
}

func TestAResourceThatDoesNotLoad(t *testing.T) {
	overlay := tempFile(t, "overlay.yson", `{spec = {resources = {rules = {parameters = {file = "missing.json"}}}}}`)
	b := open(t, start(t, "", fraud, "--config", fraud+"/pipeline.yson", "--config", overlay).address)
	b.shows("#phase", "Failed")
	b.shows(".box.resource", "scoringwaiting")
	b.click(".box.failed", "rules")
	b.shows("#panel:has(dl) .failure", "missing.json")
}

func TestAnotherSiteCannotPressTheButtons(t *testing.T) {
	r := start(t, "", shop, "--paused")
	// The site has even learnt the address.
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><form method="post" action="%sapi/resume"><button>Win</button></form>`, html.EscapeString(r.address))
	}))
	t.Cleanup(site.Close)
	b := open(t, site.URL)
	evaluate[bool](b, fmt.Sprintf(`fetch(%q, { method: "POST", mode: "no-cors" }).then(() => true, () => true)`, r.address+"api/resume"))
	_, err := chromedp.RunResponse(b.ctx, chromedp.Click("button"))
	check(t, err)
	b.shows("body", "does not answer other sites")

	b.do(chromedp.Navigate(r.address))
	b.shows("#progress", "before the first batch")
}

// The first bug of docs/debugging.md, the timer, is found in TestSteppingByKeyboard.
func TestTheOtherBugsOfTheManualShow(t *testing.T) {
	b := open(t, start(t, "", shop).address)
	b.shows("#phase", "Finished")
	b.click(".label", "orders")
	b.click("a.row", "testa")
	b.shows(".step:last-child", "Read by screen", "The trail ends here")

	b.shows(".label.empty", "0 rows")
	b.click(".label", "payments")
	b.click("a.row", "order: 1")
	b.shows(".step", "Read by match for {id: 901}")
}

//go:build browser

package browsertest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

const (
	// patience only ends a test that would otherwise wait for ever.
	patience    = time.Minute
	maxPresses  = 30
	screenshots = root + "/bin/screenshots"
)

// tab is a page in a browser of its own. An exception or a breach of the page's security policy fails its test.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// open finds Chromium on the PATH. The driver turns its sandbox off only for root.
func open(t *testing.T, address string) *tab {
	t.Helper()
	offline := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	ctx, closeBrowser := chromedp.NewExecAllocator(context.Background(), offline...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var console sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		closeBrowser()
		console.Wait()
	})

	b := &tab{t, ctx}
	b.resize(1440, 900)
	b.useScheme("light")
	messages := chromedp.Console(ctx)
	console.Go(func() {
		for message, err := range messages {
			// The browser also logs each refusal of the server, which the page shows.
			if err == nil && message.Source != "network" && (message.IsException() || message.Type == chromedp.ConsoleError) {
				t.Errorf("the console has %v", message)
			}
		}
	})
	b.do(chromedp.Navigate(address))
	return b
}

func (b *tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	check(b.t, chromedp.Do(b.ctx, actions...))
}

func (b *tab) resize(width, height int64) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(width, height))
}

func (b *tab) useScheme(scheme string) {
	b.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	check(b.t, err)
}

// evaluate returns the value of a JavaScript expression, once that has settled if it is a promise.
func evaluate[T any](b *tab, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	check(b.t, err)
	return value
}

// await returns when a JavaScript condition holds.
func (b *tab) await(condition string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); !evaluate[bool](b, "Boolean("+condition+")"); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.shoot(b.t.Name())
			b.t.Fatalf("this never holds: %s\nThe page has:\n%s", condition, evaluate[string](b, "document.body.innerText"))
		}
	}
}

// find is an expression for the first element that has a text, among those that match a selector.
func find(selector, text string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].find((e) => e.textContent.includes(%q))", selector, text)
}

func (b *tab) has(selector, text string) bool {
	b.t.Helper()
	return evaluate[bool](b, "Boolean("+find(selector, text)+")")
}

// shows waits for each text to appear in an element that matches a selector.
func (b *tab) shows(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.await(find(selector, text))
	}
}

// click uses the mouse, so it misses an element that another covers.
func (b *tab) click(selector, text string) {
	b.t.Helper()
	b.shows(selector, text)
	middle := evaluate[[2]float64](b, `((element) => {
		element.scrollIntoView({ block: "nearest", inline: "nearest" });
		const { x, y, width, height } = element.getBoundingClientRect();
		return [x + width / 2, y + height / 2];
	})(`+find(selector, text)+`)`)
	b.do(chromedp.MouseClickXY(middle[0], middle[1]))
}

// press sends keys to whatever has the focus.
func (b *tab) press(keys ...string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(strings.Join(keys, "")))
}

// pressUntil repeats a key until an element that matches a selector has a text.
func (b *tab) pressUntil(key, selector, text string) {
	b.t.Helper()
	for presses := 0; !b.has(selector, text); presses++ {
		if presses == maxPresses {
			b.t.Fatalf("the key %q never leads to %s with %q", key, selector, text)
		}
		b.press(key)
	}
}

// shoot saves a screenshot for people to look at.
func (b *tab) shoot(name string) {
	b.t.Helper()
	evaluate[bool](b, "new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(() => resolve(true))))")
	image, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	check(b.t, err)
	check(b.t, os.MkdirAll(screenshots, 0o755))
	check(b.t, os.WriteFile(filepath.Join(screenshots, name+".png"), image, 0o644))
}

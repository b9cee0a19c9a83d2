// Package browsertest drives the page of flowdev run --ui in headless Chromium, for make browser.
// It is a module of its own, outside the workspace, so that nobody else downloads the browser's driver.
package browsertest

// Package corpus holds only tests. They run the configs of YTsaurus's own examples and tests,
// unedited, on the embedded worker against companions written in Go.
package corpus

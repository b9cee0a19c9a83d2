// Package corpus holds only tests. They run the configs of YTsaurus's own examples and tests,
// unedited, on the embedded worker against companions written in Go. Each of those pipelines is also
// derived from its code and a short config, and must then behave the same and have a matching spec.
package corpus

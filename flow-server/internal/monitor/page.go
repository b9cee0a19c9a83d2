package monitor

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"html/template"
	"net/http"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"
)

//go:embed page.html
var pageSource string

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("status").Parse(pageSource))
})

type statusPage struct {
	metrics *Metrics
	status  func() Status
	started time.Time
}

// report is all that the status page and its JSON form show.
type report struct {
	PID       int       `json:"pid"`
	GoVersion string    `json:"go_version"`
	Started   time.Time `json:"started"`
	Status
	Errors     []errorRecord `json:"errors"`
	HasMetrics bool          `json:"-"`
}

func (p statusPage) report() report {
	status := p.status()
	// The copies are never nil, so that JSON has lists rather than nulls.
	status.Jobs = append([]JobStatus{}, status.Jobs...)
	status.Resources = append([]ResourceStatus{}, status.Resources...)
	slices.SortFunc(status.Jobs, func(a, b JobStatus) int {
		return cmp.Or(cmp.Compare(a.ComputationID, b.ComputationID), cmp.Compare(a.ID, b.ID))
	})
	slices.SortStableFunc(status.Resources, func(a, b ResourceStatus) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(b.IncarnationGeneration, a.IncarnationGeneration))
	})
	return report{os.Getpid(), runtime.Version(), p.started, status, p.metrics.errors.latest(), !p.metrics.options.Disabled}
}

func (p statusPage) serveHTML(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
	_ = pageTemplate().Execute(w, p.report()) // It fails only when the reader has left.
}

func (p statusPage) serveJSON(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(p.report()) // It fails only when the reader has left.
}

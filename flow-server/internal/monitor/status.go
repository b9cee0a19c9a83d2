package monitor

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"html/template"
	"net/http"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"
)

// Status is what a companion holds now. It is shown to anyone on the host, so it carries no
// parameter values.
type Status struct {
	Jobs      []JobStatus      `json:"jobs"`
	Resources []ResourceStatus `json:"resources"`
}

// JobStatus describes a job.
type JobStatus struct {
	ID            string    `json:"id"`
	ComputationID string    `json:"computation_id"`
	Created       time.Time `json:"created,omitzero"`
	// Batches counts the job's batches, and FailedBatches those of them that failed.
	Batches       uint64 `json:"batches"`
	FailedBatches uint64 `json:"failed_batches"`
	// Resources are the ids of the resources that the job uses.
	Resources []string `json:"resources,omitempty"`
}

// ResourceStatus describes an instance of a resource.
type ResourceStatus struct {
	ID    string `json:"id"`
	Class string `json:"class"`
	// State is a word or two, such as "ready" or "retired".
	State                   string `json:"state"`
	IncarnationID           string `json:"incarnation_id"`
	IncarnationGeneration   uint64 `json:"incarnation_generation"`
	ConfigurationGeneration uint64 `json:"configuration_generation"`
	// Dependencies are the ids of the resources that this one uses.
	Dependencies []string `json:"dependencies,omitempty"`
	// Holders are the ids of the resources that use this one.
	Holders []string `json:"holders,omitempty"`
	// Leases counts the batches that are using it at this moment.
	Leases int `json:"leases"`
	// Facts and Problem are what the resource says about itself, such as the age of its data.
	Facts   map[string]string `json:"facts,omitempty"`
	Problem string            `json:"problem,omitempty"`
}

const (
	keptErrors    = 20
	maxErrorRunes = 4096
)

// errorRecord is one failure, with how often it has repeated.
type errorRecord struct {
	Where   string    `json:"where"`
	Message string    `json:"message"`
	Count   int       `json:"count"`
	Last    time.Time `json:"last"`
}

// RecordError puts err at the top of the status page's latest errors. where names the job or the
// resource. Repeats share a record, so that one batch which the worker retries for ever does not push
// the others out. The caller hides the secrets in err.
func (m *Metrics) RecordError(where string, err error) {
	record := errorRecord{where, fmt.Sprintf("%.*s", maxErrorRunes, err), 1, time.Now().UTC()}
	m.mu.Lock()
	defer m.mu.Unlock()
	if i := slices.IndexFunc(m.errors, func(r errorRecord) bool { return r.Where == where && r.Message == record.Message }); i >= 0 {
		record.Count += m.errors[i].Count
		m.errors = slices.Delete(m.errors, i, i+1)
	}
	m.errors = slices.Insert(m.errors[:min(len(m.errors), keptErrors-1)], 0, record)
}

func (m *Metrics) latestErrors() []errorRecord {
	m.mu.Lock()
	defer m.mu.Unlock()
	return append([]errorRecord{}, m.errors...)
}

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
	PID          int                 `json:"pid"`
	GoVersion    string              `json:"go_version"`
	Started      time.Time           `json:"started"`
	Computations []computationStatus `json:"computations"`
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
	return report{os.Getpid(), runtime.Version(), p.started, p.metrics.computationStatus(), status, p.metrics.latestErrors(), !p.metrics.options.Disabled}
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

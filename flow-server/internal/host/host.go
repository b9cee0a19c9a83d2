package host

import (
	"cmp"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"sync"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/monitor"
)

// maxFaults bounds what a loop in user code can pile up.
const maxFaults = 32

var errNoClients = errors.New("the shared HTTP clients need flowhttp.Module() among the components in main")

// Host serves one job or one resource. It is safe for concurrent use.
type Host struct {
	services *Services
	logger   *slog.Logger
	owner    monitor.Owner
	tally    tally

	mu     sync.Mutex
	faults []error
}

var (
	_ driver.Host       = (*Host)(nil)
	_ driver.VectorHost = (*Host)(nil)
)

// ForJob returns the host of a job.
func (s *Services) ForJob(computationID, jobID string) *Host {
	logger := s.Logger.With("computation_id", computationID, "job_id", jobID)
	return &Host{services: s, logger: logger, owner: monitor.ComputationOwner(computationID)}
}

// ForResource returns the host of a resource.
func (s *Services) ForResource(id, class string) *Host {
	logger := s.Logger.With("resource_id", id, "resource_class", class)
	return &Host{services: s, logger: logger, owner: monitor.ResourceOwner(id)}
}

// Logger returns a logger whose records carry the ids of the job or the resource.
func (h *Host) Logger() *slog.Logger { return h.logger }

// HideSecrets returns an error that user code may write to a stream, as in a dead letter.
func (h *Host) HideSecrets(err error) error { return h.services.Secrets.Error(err) }

// HTTPClient returns the shared HTTP client.
func (h *Host) HTTPClient() *http.Client { return h.client(h.services.http) }

// HTTPSClient returns the shared HTTPS client.
func (h *Host) HTTPSClient() *http.Client { return h.client(h.services.https) }

func (h *Host) client(shared *http.Client) *http.Client {
	if shared == nil {
		h.fault(errNoClients)
		return refusingClient(errNoClients)
	}
	// A copy shares the connections, yet one job's change of Timeout does not reach the others.
	client := *shared
	if h.services.safeHTTP {
		client.Transport = safeTransport{cmp.Or(client.Transport, http.DefaultTransport), h.logger}
	}
	return &client
}

// Instrument declares a series.
func (h *Host) Instrument(metric driver.Metric) driver.Instrument {
	series, err := h.services.Metrics.Declare(h.owner, metric)
	if err != nil {
		h.fault(err)
		return discard{}
	}
	if at := talliedLabel(metric); at >= 0 {
		return talliedSeries{series, &h.tally, Tallied{metric.Name, metric.Labels[at].Value}}
	}
	return series
}

// Vector declares a metric whose labels get their values at run time.
func (h *Host) Vector(metric driver.Metric) driver.Vector {
	vector, err := h.services.Metrics.DeclareVector(h.owner, metric)
	if err != nil {
		h.fault(err)
		return discard{}
	}
	if at := talliedLabel(metric); at >= 0 {
		return talliedVector{vector, &h.tally, metric.Name, at}
	}
	return vector
}

// Faults returns the requests that could not be met, and forgets them.
func (h *Host) Faults() []error {
	h.mu.Lock()
	defer h.mu.Unlock()
	faults := h.faults
	h.faults = nil
	return faults
}

func (h *Host) fault(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.faults) < maxFaults && !slices.Contains(h.faults, err) {
		h.faults = append(h.faults, err)
	}
}

type discard struct{}

func (discard) Add(float64)    {}
func (discard) Record(float64) {}

func (discard) Series([]string) (driver.Instrument, bool) { return discard{}, false }

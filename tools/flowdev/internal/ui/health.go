package ui

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/flowgo/flowgo/flow-core/driver/secret"
)

const (
	healthPeriod   = time.Second
	healthTimeout  = time.Second
	maxHealthBytes = 4 << 20
)

// resourceHealth is what a resource says about itself.
type resourceHealth struct {
	Facts   map[string]string `json:"facts"`
	Problem string            `json:"problem"`
}

func (h resourceHealth) hidden(secrets *secret.Set) resourceHealth {
	facts := map[string]string{}
	for name, value := range h.Facts {
		facts[name] = secrets.Named(name, value)
	}
	return resourceHealth{facts, secrets.Text(h.Problem)}
}

// health reads the status page of a companion that is written with flowgo. Others have none, and the
// page then shows only what the worker knows of a resource.
type health struct {
	mu      sync.Mutex
	port    int // 0 while there is no companion
	asked   time.Time
	reports map[string]resourceHealth // by resource; replaced, and never changed
}

// CompanionStarted takes the monitoring port of a new companion.
func (p *Page) CompanionStarted(port int) {
	p.health.mu.Lock()
	defer p.health.mu.Unlock()
	p.health.port = port
}

func (h *health) ask(ctx context.Context) map[string]resourceHealth {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.asked) >= healthPeriod {
		h.refresh(ctx)
	}
	return h.reports
}

func (h *health) askLastTime(ctx context.Context) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.refresh(ctx)
	h.port = 0
}

// refresh keeps the earlier reports if it gets no others.
func (h *health) refresh(ctx context.Context) {
	if h.port == 0 {
		return
	}
	if reports, err := fetchHealth(ctx, h.port); err == nil {
		h.reports = reports
	}
	h.asked = time.Now()
}

func fetchHealth(ctx context.Context, port int) (map[string]resourceHealth, error) {
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("http://localhost:%d/status.json", port), nil)
	if err != nil {
		return nil, err
	}
	// A bare transport follows no redirect and uses no proxy.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var page struct {
		Resources []struct {
			ID string `json:"id"`
			resourceHealth
		} `json:"resources"`
	}
	if err := json.UnmarshalRead(io.LimitReader(response.Body, maxHealthBytes), &page); err != nil {
		return nil, err
	}
	reports := map[string]resourceHealth{}
	for _, r := range page.Resources {
		// The newest instance of a resource comes first.
		if _, known := reports[r.ID]; !known {
			reports[r.ID] = r.resourceHealth
		}
	}
	return reports, nil
}

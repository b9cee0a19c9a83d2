package jobs_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
)

type tenantKey struct{}

// telling puts what it finds in a request's context into a header.
type telling struct{ next http.RoundTripper }

func (t telling) RoundTrip(request *http.Request) (*http.Response, error) {
	deadline, _ := request.Context().Deadline()
	request = request.Clone(request.Context())
	request.Header.Set("Told", fmt.Sprint(request.Context().Value(tenantKey{}), " ", deadline.UTC().Year()))
	return t.next.RoundTrip(request)
}

func TestDerivedContextReachesHTTPWhileHandlesGoOnWorking(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Header.Get("Told")) }))
	defer service.Close()
	clients := driver.Module{Name: "clients", SuppliesClients: true, Start: func(context.Context, driver.Process) (driver.Extension, error) {
		client := &http.Client{Transport: telling{service.Client().Transport}}
		return driver.Extension{HTTP: client, HTTPS: client}, nil
	}}

	c := start(t, clients, flow.Transform("c", func(job *flow.Job) error {
		calls, client := flow.NewState[int64](job, "s"), job.HTTPClient()
		return each(func(ctx *flow.Context, in row, out *flow.Output[row]) error {
			derived, cancel := context.WithDeadline(context.WithValue(ctx, tenantKey{}, in.V), time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC))
			defer cancel()
			*calls.Mutate(ctx)++
			response, err := client.Do(must(http.NewRequestWithContext(derived, http.MethodGet, service.URL, nil)))
			if err != nil {
				return err
			}
			defer func() { _ = response.Body.Close() }()
			return echo(ctx, row{in.K, string(must(io.ReadAll(response.Body)))}, out)
		})(job)
	}))
	c.expect((&plan{Spec: internalState}).batch().messages("a=t1", "a=t2"), "[m1] 7(a,t1 2200)", "[m2] 7(a,t2 2200)", "s[a]=2")
}

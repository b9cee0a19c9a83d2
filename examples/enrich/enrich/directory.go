package enrich

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
)

const maxResponseBytes = 1 << 20

// ErrNotFound says that the directory has no such entry.
var ErrNotFound = errors.New("not found in the directory")

// Directory is a resource: the client of the customer directory.
type Directory struct {
	client  *http.Client
	base    *url.URL
	seconds *flow.Histogram
}

// DirectoryParameters are the static parameters of a [Directory].
type DirectoryParameters struct {
	URL string `yson:"url"`
}

// Customer is an entry of the directory.
type Customer struct {
	Name string `json:"name"`
	Plan string `json:"plan"`
}

// Load picks the shared client that suits the URL.
func (d *Directory) Load(_ context.Context, rc *flow.ResourceContext[DirectoryParameters, struct{}]) error {
	base, err := url.Parse(rc.Static.URL)
	if err != nil || base.Host == "" {
		return errors.New("the parameter url must look like https://directory.example")
	}
	d.base, d.client = base, rc.HTTPSClient()
	if base.Scheme == "http" {
		d.client = rc.HTTPClient()
	}
	d.seconds = flow.NewHistogram(rc, "request.seconds", []float64{0.005, 0.02, 0.1, 0.5, 2})
	return nil
}

// Unload has nothing to close: the connections belong to the shared client.
func (d *Directory) Unload(context.Context) error { return nil }

// Customer looks up a customer.
func (d *Directory) Customer(ctx context.Context, id int64) (Customer, error) {
	return get[Customer](ctx, d, "customers/"+strconv.FormatInt(id, 10))
}

// Discounts returns the discount of each plan, in percent.
func (d *Directory) Discounts(ctx context.Context) (map[string]int64, error) {
	return get[map[string]int64](ctx, d, "discounts")
}

func get[T any](ctx context.Context, d *Directory, path string) (value T, err error) {
	start := time.Now()
	defer func() { d.seconds.Observe(time.Since(start).Seconds()) }()

	// ctx carries the worker's deadline and the batch's span.
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, d.base.JoinPath(path).String(), nil)
	if err != nil {
		return value, err
	}
	response, err := d.client.Do(request)
	if err != nil {
		// The client's own error quotes the whole URL, which may hold a key.
		return value, fmt.Errorf("GET %s: %w", path, errors.Unwrap(err))
	}
	defer response.Body.Close()

	// A connection is reused only if its body was read to the end.
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes))
	switch {
	case err != nil:
	case response.StatusCode == http.StatusOK:
		err = json.Unmarshal(body, &value)
	case response.StatusCode == http.StatusNotFound:
		err = ErrNotFound
	default:
		err = fmt.Errorf("the directory answered %s", response.Status)
	}
	if err != nil {
		return value, fmt.Errorf("GET %s: %w", path, err)
	}
	return value, nil
}

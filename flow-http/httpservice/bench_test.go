package httpservice_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/service"
)

// BenchmarkServiceGet compares a typed call with the same request by hand, on a server in this process.
func BenchmarkServiceGet(b *testing.B) {
	type customer struct{ Name string }
	for _, size := range []int{10, 1 << 20} {
		body := fmt.Appendf(nil, `{"name": %q}`, strings.Repeat("a", size))
		s := serve(b, func(_ int64, w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(len(body)))
			_, _ = w.Write(body)
		})
		ctx, cancel := context.WithTimeout(b.Context(), time.Hour)
		defer cancel()
		b.Run(fmt.Sprint(size, "/by-hand"), func(b *testing.B) {
			client := load(b, s.URL, "").HTTPClient()
			for b.Loop() {
				request, _ := http.NewRequestWithContext(ctx, http.MethodGet, s.URL+"/customers/7", nil)
				response, err := client.Do(request)
				must(b, err)
				data, _ := io.ReadAll(response.Body)
				response.Body.Close()
				must(b, json.Unmarshal(data, new(customer)))
			}
		})
		for _, c := range [][2]string{{"service", ""}, {"cached", `cache_ttl = "1h"`}} {
			b.Run(fmt.Sprint(size, "/", c[0]), func(b *testing.B) {
				r := load(b, s.URL, c[1])
				for b.Loop() {
					if _, err := service.Get[customer](ctx, r, "customers/{id}", service.Param("id", 7)); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

// A list of blocked cards may answer nothing but 404, so its url is never confirmed.
func BenchmarkNothingIsFound(b *testing.B) {
	s := serve(b, func(_ int64, w http.ResponseWriter, r *http.Request) {
		time.Sleep(10 * time.Millisecond)
		http.NotFound(w, r)
	})
	r := load(b, s.URL, "")
	for b.Loop() {
		together(b, 64, func(caller int) error {
			for i := range 16 {
				if err := r.get("{id}", service.Param("id", 16*caller+i)); service.Status(err) != http.StatusNotFound {
					return fmt.Errorf("got %w", err)
				}
			}
			return nil
		})
	}
}

// Package demo is a stand-in for the customer directory, for local runs and tests.
package demo

import (
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// Customers is the highest customer id that the directory knows. The lowest is 1.
const Customers = 10_000

// Directory returns the service. Each look-up of a customer takes the given time.
func Directory(delay time.Duration) http.Handler {
	plans := []string{"gold", "basic", "silver"}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /discounts", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, `{"silver": 5, "gold": 20}`)
	})
	mux.HandleFunc("GET /customers/{id}", func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(delay)
		id, err := strconv.Atoi(r.PathValue("id"))
		if err != nil || id < 1 || id > Customers {
			http.NotFound(w, r)
			return
		}
		fmt.Fprintf(w, `{"name": "Customer %d", "plan": %q}`+"\n", id, plans[id%len(plans)])
	})
	return mux
}

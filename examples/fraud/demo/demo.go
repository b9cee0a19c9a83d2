// Package demo is a stand-in for the scoring service, for local runs and tests.
package demo

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/flowgo/flowgo/examples/fraud/fraud"
)

// host is the one in the example's pipeline.yson. No real host can have that name.
const host = "scoring.invalid"

// Transport answers the requests to the made-up host inside the process, so that there is no server
// to start. It passes on all others.
func Transport(next http.RoundTripper) http.RoundTripper { return transport{next} }

type transport struct{ next http.RoundTripper }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Host != host {
		return t.next.RoundTrip(request)
	}
	answer := httptest.NewRecorder()
	Scoring(answer, request)
	return answer.Result(), nil
}

// Scoring is the service. Each payment in a card's last hour adds 15 to the risk, and a card
// whose name starts with "test" is refused.
func Scoring(w http.ResponseWriter, r *http.Request) {
	var payment fraud.Tallied
	switch {
	case r.Method != http.MethodPost || r.URL.Path != "/v1/score":
		http.NotFound(w, r)
	case json.NewDecoder(r.Body).Decode(&payment) != nil:
		http.Error(w, "the body is no payment", http.StatusBadRequest)
	case strings.HasPrefix(payment.Card, "test"):
		http.Error(w, "test cards have no score", http.StatusUnprocessableEntity)
	default:
		fmt.Fprintf(w, `{"risk": %d}`+"\n", min(15*payment.HourCount, 100))
	}
}

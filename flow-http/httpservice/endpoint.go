package httpservice

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver/secret"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/service"
)

const (
	authorization = "Authorization"
	// errorBodyBytes is how much of a failure's body its error keeps.
	errorBodyBytes = 4 << 10
	// errorReadBytes is how much is read, so that a secret across the cut is still recognised.
	errorReadBytes = 32 << 10
)

var (
	errTimeout  = flow.Temporary(errors.New("no answer within the timeout"))
	errTooLarge = errors.New("the answer is larger than max_response_bytes")
	errGivenUp  = errors.New("no answer while the batch lasted")
)

// endpoint sends single requests to the service.
type endpoint struct {
	client  *http.Client
	base    *url.URL
	metrics *metrics
	// credentials is the value of tokenHeader, or empty.
	tokenHeader, credentials string
	// secrets hides the token before an error is cut short or reaches user code, which may emit it.
	secrets *secret.Set
	// confirmed says that a request has succeeded, so the base URL is right.
	confirmed atomic.Bool
	// underWay counts the requests in flight, and lulls how often there have come to be none.
	underWay, lulls atomic.Int64
}

func newEndpoint(rc *resourceContext, metrics *metrics) (*endpoint, error) {
	base, err := baseOf(rc.Static)
	if err != nil {
		return nil, err
	}
	e := &endpoint{base: base, metrics: metrics, secrets: new(secret.Set)}
	if err := e.readToken(rc.Static); err != nil {
		return nil, err
	}
	shared := rc.HTTPSClient
	if base.Scheme == "http" {
		shared = rc.HTTPClient
	}
	client := *shared()
	// net/http would take the token along to another port or a subdomain, and would turn a POST into a GET.
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	e.client = &client
	return e, nil
}

func baseOf(p staticParameters) (*url.URL, error) {
	if p.URLEnv == "" {
		return parseBase(p.URL)
	}
	text, err := secret.FromEnv("url_env", p.URLEnv)
	if err != nil {
		return nil, err
	}
	return parseBase(text)
}

func parseBase(text string) (*url.URL, error) {
	base, err := url.Parse(strings.TrimSpace(text))
	switch {
	case err != nil, base.Scheme != "http" && base.Scheme != "https", base.Hostname() == "", base.Fragment != "":
		return nil, errors.New("the url must look like https://scoring.example/v1")
	case base.User != nil:
		return nil, errors.New("the url must hold no user or password; use token_env, with token_scheme = Basic")
	}
	return base, nil
}

func (e *endpoint) readToken(p staticParameters) error {
	if p.TokenEnv == "" {
		return nil
	}
	token, err := secret.FromEnv("token_env", p.TokenEnv)
	if err != nil {
		return err
	}
	token = strings.TrimSpace(token)
	if !isHeaderValue(token) {
		return errors.New("the token has a line break or another character that a header cannot hold")
	}
	e.secrets.LearnVariable(p.TokenEnv)

	e.tokenHeader, e.credentials = p.TokenHeader, token
	switch {
	case p.TokenScheme != nil:
		e.credentials = strings.TrimSpace(*p.TokenScheme + " " + token)
	case strings.EqualFold(p.TokenHeader, authorization) && !strings.Contains(token, " "): // Or else it has a scheme already.
		e.credentials = "Bearer " + token
	}
	return nil
}

// send makes one attempt. With a status error, the response has the headers of that answer.
func (e *endpoint) send(ctx context.Context, p *policies, request service.Request) (service.Response, error) {
	attempt, cancel := context.WithTimeoutCause(ctx, p.Timeout, errTimeout)
	defer cancel()
	e.underWay.Add(1)
	defer e.finish()
	start := time.Now()
	response, err := e.exchange(attempt, request, int64(p.MaxResponseBytes))
	e.metrics.requestSeconds.Observe(time.Since(start).Seconds())

	outcome := "error"
	switch {
	case err == nil, service.Status(err) != 0:
		outcome = strconv.Itoa(response.Code)
	case ctx.Err() != nil:
		outcome, err = "cancelled", fmt.Errorf("%w: %w", errGivenUp, ctx.Err())
	case attempt.Err() != nil:
		outcome, err = "timeout", fmt.Errorf("%w of %v", errTimeout, p.Timeout)
	}
	e.metrics.requests.With(outcome).Add(1)
	return response, err
}

func (e *endpoint) finish() {
	if e.underWay.Add(-1) == 0 {
		e.lulls.Add(1)
	}
}

func (e *endpoint) exchange(ctx context.Context, request service.Request, limit int64) (response service.Response, err error) {
	outgoing, err := http.NewRequestWithContext(ctx, request.Method, e.urlOf(request), bytes.NewReader(request.Body))
	if err != nil {
		return response, withoutURL(err)
	}
	for name, values := range request.Header {
		outgoing.Header[http.CanonicalHeaderKey(name)] = values[:len(values):len(values)]
	}
	if e.credentials != "" {
		outgoing.Header.Set(e.tokenHeader, e.credentials)
	}
	answer, err := e.client.Do(outgoing)
	if err != nil {
		return response, withoutURL(err)
	}
	defer answer.Body.Close()

	response.Code, response.Header = answer.StatusCode, answer.Header
	if answer.StatusCode < http.StatusOK || answer.StatusCode >= http.StatusMultipleChoices {
		return response, e.statusError(answer)
	}
	e.confirmed.Store(true)
	response.Body, err = readBody(answer, limit)
	return response, err
}

// urlOf keeps the base's scheme, host and query, whatever the request holds.
func (e *endpoint) urlOf(request service.Request) string {
	target := *e.base
	if request.Path != "" {
		target.RawPath = strings.TrimSuffix(e.base.EscapedPath(), "/") + "/" + escapeRest(strings.TrimPrefix(request.Path, "/"))
		target.Path, _ = url.PathUnescape(target.RawPath) // checkRequest has tried it.
	}
	if len(request.Query) > 0 {
		target.RawQuery = strings.TrimPrefix(target.RawQuery+"&"+request.Query.Encode(), "&")
	}
	return target.String()
}

// escapeRest escapes what an escaped path still has in the clear, such as a space in its constant part.
// Package url would otherwise escape the whole path anew, and turn a value's %2F into a slash.
func escapeRest(path string) string {
	return strings.ReplaceAll((&url.URL{Path: path}).EscapedPath(), "%25", "%")
}

// withoutURL drops the URL that net/http quotes, since its query may hold a key.
func withoutURL(err error) error {
	quoting, ok := errors.AsType[*url.Error](err)
	switch {
	case !ok:
		return err
	case errors.Is(err, io.EOF):
		return flow.Temporary(errors.New("the connection was closed without an answer"))
	case flow.IsTemporary(err):
		return flow.Temporary(quoting.Err)
	}
	return quoting.Err
}

func (e *endpoint) statusError(answer *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(answer.Body, errorReadBytes)) // The status says enough without it.
	text := e.secrets.Text(strings.TrimSpace(string(body)))
	return &service.StatusError{Code: answer.StatusCode, Body: strings.Clone(text[:min(len(text), errorBodyBytes)])}
}

// readBody counts the bytes after they are unpacked.
func readBody(answer *http.Response, limit int64) ([]byte, error) {
	if answer.ContentLength > limit && answer.Body != http.NoBody {
		return nil, fmt.Errorf("%w, %d", errTooLarge, limit)
	}
	body, err := io.ReadAll(io.LimitReader(answer.Body, limit+1))
	if err != nil {
		return nil, flow.Temporary(fmt.Errorf("reading the answer: %w", err))
	}
	if int64(len(body)) > limit {
		return nil, fmt.Errorf("%w, %d", errTooLarge, limit)
	}
	return body, nil
}

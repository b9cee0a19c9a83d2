package refdata

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/flowgo/flowgo/flow-core/driver/secret"
	"github.com/flowgo/flowgo/flow-core/flow"
)

// endpoint is a URL with what it takes to fetch it.
type endpoint struct {
	location
	client *http.Client
	token  string
}

func urlReader(rc *flow.ResourceContext[location, settings]) (reader, error) {
	parsed, err := url.Parse(rc.Static.URL)
	if err != nil {
		return nil, err
	}
	client := rc.HTTPClient
	if parsed.Scheme == "https" {
		client = rc.HTTPSClient
	}
	token, err := secret.FromEnv("token_env", rc.Static.TokenEnv)
	return endpoint{rc.Static, client(), token}.read, err
}

// read does not send If-Modified-Since, which would miss a second change within one second.
func (e endpoint) read(ctx context.Context, etag string) (content, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, e.URL, nil)
	if err != nil {
		return content{}, err
	}
	if e.token != "" {
		request.Header.Set("Authorization", "Bearer "+e.token)
	}
	if etag != "" {
		request.Header.Set("If-None-Match", etag)
	}
	response, err := e.client.Do(request)
	if err != nil {
		return content{}, err
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status == http.StatusNotModified && etag != "":
		return content{etag: cmp.Or(response.Header.Get("ETag"), etag), notModified: true}, nil
	case status != http.StatusOK:
		return content{}, fmt.Errorf("%s answered %s", e.name(), response.Status)
	}
	data, err := e.readAll(response.Body, response.ContentLength)
	return content{data: data, etag: response.Header.Get("ETag")}, err
}

// publicURL returns a URL without its user and its query.
func publicURL(text string) string {
	parsed, err := url.Parse(text)
	if err != nil {
		return "the url"
	}
	return (&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path}).String()
}

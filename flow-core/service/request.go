package service

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// Path is relative to the service's base URL, as "customers/{id}" is. Write it as a constant, and
// give values with [Param] and [Query]: those escape them, so a value cannot lead to another path.
type Path string

// Value is what may stand in a URL or a header. It is written as by fmt.Sprint.
type Value interface {
	~string | ~bool | ~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Option adds something to a request.
type Option struct{ apply func(*draft) error }

// draft is a request that its options are still changing.
type draft struct {
	Request
	// key is nil unless the request gets an idempotency key once it is complete.
	key *keySource
}

// Param puts a value in place of {name} in the path. The call fails if it is empty, "." or "..",
// since no escaping keeps a server from reading those as another path.
func Param[V Value](name string, value V) Option {
	return Option{func(d *draft) error {
		place, text := "{"+name+"}", fmt.Sprint(value)
		if !strings.Contains(d.Path, place) {
			return fmt.Errorf("the path has no %s to fill", place)
		}
		if text == "" || text == "." || text == ".." {
			return fmt.Errorf("%s cannot be %q", place, text)
		}
		d.Path = strings.ReplaceAll(d.Path, place, url.PathEscape(text))
		return nil
	}}
}

// Query adds a value to the URL's query.
func Query[V Value](name string, value V) Option {
	return Option{func(d *draft) error {
		if d.Query == nil {
			d.Query = url.Values{}
		}
		d.Query.Add(name, fmt.Sprint(value))
		return nil
	}}
}

// Header sets a header. The call fails if the value has a line break or another control character.
func Header[V Value](name string, value V) Option {
	return Option{func(d *draft) error {
		d.Header.Set(name, fmt.Sprint(value))
		return nil
	}}
}

func newRequest(method string, path Path, body any, options []Option) (Request, error) {
	if strings.ContainsAny(string(path), "?#") {
		return Request{}, errors.New("a path has no ? and no #; give the query with service.Query")
	}
	d := draft{Request: Request{Method: method, Path: string(path), Header: http.Header{"Accept": {"application/json"}}}}
	if body != nil {
		encoded, err := json.Marshal(body)
		if err != nil {
			return Request{}, fmt.Errorf("the body: %w", err)
		}
		d.Body = encoded
		d.Header.Set("Content-Type", "application/json")
	}
	for _, option := range options {
		if option.apply == nil {
			continue
		}
		if err := option.apply(&d); err != nil {
			return Request{}, err
		}
	}
	// The braces of values have been escaped.
	if strings.ContainsAny(d.Path, "{}") {
		return Request{}, errors.New("each {name} of the path needs a service.Param")
	}
	if d.key != nil {
		if err := d.key.addTo(d.Request); err != nil {
			return Request{}, err
		}
	}
	return d.Request, nil
}

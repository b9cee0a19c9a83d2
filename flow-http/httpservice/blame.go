package httpservice

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/service"
)

// mentionsTLS finds the 400 with which a server answers plain HTTP on its port for TLS.
var mentionsTLS = regexp.MustCompile(`(?i)\b(https|ssl|tls)[ -](server|port|enabled)|requires tls`)

// blame marks a failure as temporary unless the request itself is at fault.
func (c *client) blame(ctx context.Context, p *policies, request service.Request, err error) error {
	status, answered := errors.AsType[*service.StatusError](err)
	switch {
	case errors.Is(err, errTooLarge):
		return err
	case !answered, mayPassSoon(request, err):
		return flow.Temporary(err)
	case status.Code < http.StatusBadRequest:
		return fmt.Errorf("%w; redirects are not followed, so correct the url or the path", err)
	case status.Code == http.StatusUnauthorized, status.Code == http.StatusForbidden:
		return fmt.Errorf("%w; check the token that token_env names", err)
	case c.endpoint.confirmed.Load():
		return err
	case status.Code == http.StatusBadRequest && c.endpoint.base.Scheme == "http" && mentionsTLS.MatchString(status.Body):
		return flow.Temporary(fmt.Errorf("%v; the url may need https", err)) //nolint:errorlint // Code must not take it for the service's verdict.
	case status.Code == http.StatusNotFound, status.Code == http.StatusGone:
		return c.blameNotFound(ctx, p, request, err)
	}
	return err
}

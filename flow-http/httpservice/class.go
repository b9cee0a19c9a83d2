// Package httpservice is the resource class behind service.Client: the client of one HTTP service,
// with its URL, token and policies in the pipeline's config. It is for users, and only main imports it.
//
// A call passes these steps. Each has its metrics (metrics.go), and none waits past the call's deadline.
//
//	client.go    checks the request, and takes the policies that are in force (parameters.go)
//	cache.go     answers a GET from memory, or joins one that is under way
//	retry.go     repeats the steps below, with back-off
//	throttle.go  waits for the service's Retry-After, and for the rate limit
//	breaker.go   refuses while the service is down
//	endpoint.go  sends one request through a shared client, within the timeout
//
// blame.go and notfound.go then decide whether a failure is the request's own. Any other is temporary, so
// that neither an outage nor a mistake in the config sets messages aside.
package httpservice

import (
	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
)

// Class registers the resource class under a name. It needs flowhttp.Module beside it.
//
// A derived spec picks it for each flow.Use of a service.Client. So one class serves any number of
// services, but one that only flow.Needs mentions must have a class that is named like it.
func Class(name string) flow.Component {
	var registry driver.Registry
	flow.ResourceClass(name, func() *client { return new(client) }).Register(&registry)
	class := registry.ResourceClasses[0]
	class.Site = driver.CallSite()
	return class
}

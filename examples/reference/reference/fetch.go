package reference

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// Fetch gets the URL in each message with the shared client that the message names.
var Fetch = flow.Transform("fetch", func(job *flow.Job) error {
	clients := map[string]*http.Client{"http": job.HTTPClient(), "https": job.HTTPSClient()}
	results := flow.NewOutput[result](job, "results")
	flow.NewInput[command](job, "commands").OnMessage(func(ctx *flow.Context, c command) error {
		client, known := clients[c.Op]
		if !known {
			return fmt.Errorf("no client is named %q", c.Op)
		}
		answer, err := get(ctx, client, c.Arg)
		if err != nil {
			answer = "error"
		}
		results.Emit(ctx, result{answer})
		return nil
	})
	return nil
})

func get(ctx context.Context, client *http.Client, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return fmt.Sprintf("%d %s", response.StatusCode, body), err
}

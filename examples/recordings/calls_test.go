// Package recordings_test holds the server and the embedded worker to the calls that upstream's real
// worker code made. testdata/README.md says where they came from.
package recordings_test

import (
	"bytes"
	"compress/gzip"
	"embed"
	"encoding/json"
	"io"
	"io/fs"
	"path"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	pb "github.com/flowgo/flowgo/proto/companionpb"
)

//go:embed testdata/*.gz
var testdata embed.FS

const extension = ".jsonl.gz"

// call is one line of a recording.
type call struct {
	Method  string
	Headers map[string]string
	Request []byte
	// Response is nil after an error, and where the worker stopped waiting.
	Response []byte
	Code     codes.Code `json:"grpc_status"`
	Message  string     `json:"grpc_message"`
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func unzip(name string) []byte {
	return must(io.ReadAll(must(gzip.NewReader(must(testdata.Open("testdata/" + name))))))
}

// recordings returns the names of all of them.
func recordings() (names []string) {
	for _, file := range must(fs.Glob(testdata, "testdata/*"+extension)) {
		names = append(names, strings.TrimSuffix(path.Base(file), extension))
	}
	return names
}

func readCalls(t *testing.T, recording string) (calls []call) {
	t.Helper()
	for line := range bytes.Lines(unzip(recording + extension)) {
		var c call
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		calls = append(calls, c)
	}
	return calls
}

// emptyMessages returns a request and a response for a method.
func emptyMessages(method string) (request, response proto.Message) {
	switch method {
	case "CompanionInfo":
		return &pb.CompanionInfoRequest{}, &pb.CompanionInfoResponse{}
	case "PutJob":
		return &pb.PutJobRequest{}, &pb.PutJobResponse{}
	case "RemoveJob":
		return &pb.RemoveJobRequest{}, &pb.RemoveJobResponse{}
	case "ListJobs":
		return &pb.ListJobsRequest{}, &pb.ListJobsResponse{}
	case "ResourceExecute":
		return &pb.ResourceExecuteRequest{}, &pb.ResourceExecuteResponse{}
	case "ProcessBatch":
		return &pb.ProcessBatchRequest{}, &pb.ProcessBatchResponse{}
	}
	panic("unknown method " + method)
}

// messages parses the call's bytes. The response is nil if there was none.
func (c call) messages(t *testing.T) (request, response proto.Message) {
	t.Helper()
	request, response = emptyMessages(c.Method)
	if err := proto.Unmarshal(c.Request, request); err != nil {
		t.Fatal(err)
	}
	if c.Response == nil {
		return request, nil
	}
	if err := proto.Unmarshal(c.Response, response); err != nil {
		t.Fatal(err)
	}
	return request, response
}

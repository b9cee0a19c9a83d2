package recordings_test

import (
	"context"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/flowgo/flowgo/examples/fx/moderate"
	"github.com/flowgo/flowgo/examples/reference/reference"
	"github.com/flowgo/flowgo/examples/sessions/sessions"
	"github.com/flowgo/flowgo/examples/types/receipts"
	"github.com/flowgo/flowgo/examples/wordcount/wordcount"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/server"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

// answeredByCPP is the recording whose responses are those of upstream's own companion.
const answeredByCPP = "count-cpp-companion"

// killedBefore holds the line of a recording before which its companion got SIGKILL.
var killedBefore = map[string]int{"count": 7, "lookup": 21}

// programOf returns the code that answers a recording, or nil if that was not kept.
func programOf(recording string) flow.Component {
	switch recording {
	case "act", "all-types", "tables", "tsource":
		return nil
	case "example-wordcount":
		return wordcount.Pipeline
	case "example-types":
		return receipts.Pipeline
	case "example-fx":
		return flow.Bundle(moderate.NewPipeline(), moderate.NewFilterClass(moderate.NewLibrary()))
	case "example-sessions":
		return flow.Transform("join", func(job *flow.Job) error { return sessions.Join(job, "views", "clicks") })
	case "example-deadletter":
		return billAsRecorded
	case "example-fresh":
		return newProjectAsRecorded
	}
	return flow.Bundle(reference.Words, reference.Events, reference.Commands, reference.Fetch)
}

func TestServerAnswersAsTheRealWorkerAccepted(t *testing.T) {
	t.Chdir(t.TempDir()) // Some resources write a log.
	for _, recording := range recordings() {
		program := programOf(recording)
		if program == nil {
			continue
		}
		t.Run(recording, func(t *testing.T) {
			conn := serve(t, program)
			for i, c := range readCalls(t, recording) {
				if i+1 == killedBefore[recording] {
					conn = serve(t, program)
				}
				if diff := replay(t, conn, c, recording == answeredByCPP); diff != "" {
					t.Errorf("line %d, %s (-recorded +now):\n%s", i+1, c.Method, diff)
				}
			}
		})
	}
}

// serve starts a new server, which lives until the test ends.
func serve(t *testing.T, program flow.Component) *grpc.ClientConn {
	companion := must(server.New(server.Config{Logger: slog.New(slog.DiscardHandler)}, program))
	go func() { _ = companion.Serve() }()
	conn := must(grpc.NewClient(companion.Addr(), grpc.WithTransportCredentials(insecure.NewCredentials())))
	t.Cleanup(func() {
		_ = conn.Close()
		if err := companion.Shutdown(context.Background()); err != nil {
			t.Error(err)
		}
	})
	return conn
}

// replay sends a call's own bytes and headers, and returns how the answer differs from the recorded one.
func replay(t *testing.T, conn *grpc.ClientConn, c call, byCPP bool) string {
	ctx := metadata.NewOutgoingContext(t.Context(), metadata.New(c.Headers))
	if c.Response == nil && c.Code == codes.OK {
		// The worker's deadline passed while the code slept. An earlier one has the same effect.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, 50*time.Millisecond)
		defer cancel()
		c.Code = codes.DeadlineExceeded
	}
	request := &emptypb.Empty{}
	request.ProtoReflect().SetUnknown(c.Request)
	_, got := emptyMessages(c.Method)
	answer := status.Convert(conn.Invoke(ctx, "/"+pb.ServiceName+"/"+c.Method, request, got))
	switch {
	case answer.Code() != c.Code:
		return cmp.Diff(c.Code.String(), answer.String())
	case c.Code == codes.DeadlineExceeded:
		return ""
	case c.Code != codes.OK:
		return cmp.Diff(must(url.PathUnescape(c.Message)), answer.Message())
	}
	_, want := c.messages(t)
	if byCPP && c.Method == "CompanionInfo" {
		return "" // It lists the computations of another program.
	}
	adapt(want, got)
	options := []cmp.Option{protocmp.Transform(), protocmp.IgnoreFields(&pb.Metrics{}, "cpu_time_ns")}
	if byCPP {
		options = append(options, protocmp.IgnoreDefaultScalars()) // It writes zeros for optional fields.
	}
	return cmp.Diff(want, got, options...)
}

// adapt puts the id of this process into a recorded response. Of the computations that the server
// hosts now, it keeps those that were recorded: a program that declares its sources also hosts their readers.
func adapt(recorded, now proto.Message) {
	pid := int64(os.Getpid())
	switch r := recorded.(type) {
	case *pb.ListJobsResponse:
		r.ProcessId = &pid
	case *pb.CompanionInfoResponse:
		answer := now.(*pb.CompanionInfoResponse)
		want, got := must(yson.Parse(r.GetPayload())), must(yson.Parse(answer.GetPayload()))
		want.Get("pid").Int = pid
		hosted := got.Get("computations")
		hosted.Pairs = slices.DeleteFunc(hosted.Pairs, func(p yson.Pair) bool { return want.Get("computations", p.Key) == nil })
		r.Payload, answer.Payload = []byte(want.String()), []byte(got.String())
	}
}

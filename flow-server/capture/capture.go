// Package capture reads the files in which a companion saves its failing batches. It is for tools;
// to run such a batch again, use flowdev replay or flowtest.Replay.
package capture

import (
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/flow-core/driver/secret"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/capture"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

// Batch is a batch that failed, with all that is needed to run it again.
type Batch struct {
	// Time and Error say when and how it failed.
	Time        time.Time
	Error       string
	Computation *Unit
	// Resources are those of the job and all that they depend on. Each follows its dependencies.
	Resources []*Unit
	// Request has the inputs, state and watermarks. Its job info has only the streams.
	Request *pb.ProcessBatchRequest
}

// Unit is a computation or a resource.
type Unit struct {
	ID          string
	Spec        *yson.Node
	DynamicSpec *yson.Node
	// Uses has the ids of its resources, by alias.
	Uses map[string]string
	// Masked has the path, from "spec" or "dynamic_spec", of each value in which a secret is masked.
	Masked [][]string
	// Revision is a resource's, or nil.
	Revision *yson.Node
}

// Read opens a file. It refuses one that is damaged, or that a later version of the format wrote.
func Read(path string) (*Batch, error) {
	saved, err := capture.Read(path)
	if err != nil {
		return nil, err
	}
	batch := &Batch{Time: saved.Time, Computation: (*Unit)(&saved.Computation), Request: &pb.ProcessBatchRequest{}}
	if err := proto.Unmarshal(saved.Request, batch.Request); err != nil {
		return nil, fmt.Errorf("%s: the captured request: %w", path, err)
	}
	batch.Request.JobInfo = &pb.JobInfo{}
	for _, s := range saved.Streams {
		batch.Request.JobInfo.Streams = append(batch.Request.JobInfo.Streams, &pb.Stream{StreamId: &s.Name, StreamSpecId: &s.ID, Schema: s.Schema})
	}
	for _, resource := range saved.Resources {
		batch.Resources = append(batch.Resources, (*Unit)(&resource))
	}
	// A capture from an earlier release may have kept secrets in its error.
	var secrets secret.Set
	for _, unit := range saved.Units() {
		secrets.Learn(unit.Tree())
	}
	batch.Error = secrets.Text(saved.Error)
	return batch, nil
}

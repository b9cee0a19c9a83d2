package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	pb "github.com/flowgo/flowgo/proto/companionpb"
)

// The names of the subjects.
const (
	flowgo = "flowgo"
	stock  = "stock"
	python = "python"
)

// result holds the CPU time of a batch for each subject that ran.
type result map[string]time.Duration

func measure(ctx context.Context, load workload, o options) (result, error) {
	recorded, err := record(ctx, load)
	if err != nil {
		return nil, err
	}
	subjects := map[string]*subject{}
	defer func() {
		for _, s := range subjects {
			s.stop()
		}
	}()
	for _, name := range o.subjects() {
		s, err := startSubject(ctx, name, recorded, o)
		if err != nil {
			return nil, fmt.Errorf("start %s: %w", name, err)
		}
		subjects[name] = s
	}
	cpu, err := takeTurns(ctx, subjects, recorded, o)
	if err != nil {
		return nil, err
	}
	// The answers are checked last, so a subject that has lost its job on the way is found out too.
	for name, s := range subjects {
		if name == stock {
			continue
		}
		if err := checkAnswers(ctx, s, recorded); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return cpu, nil
}

// startSubject returns a subject that is ready for the recorded batches.
func startSubject(ctx context.Context, name string, recorded *recording, o options) (s *subject, err error) {
	switch name {
	case stock:
		return startStock(ctx, recorded.responses[0])
	case python:
		s, err = startPython(ctx, o.python)
	default:
		s, err = startSelf(ctx, flowgo)
	}
	if err != nil {
		return nil, err
	}
	if err := s.call(ctx, putJobMethod, recorded.putJob, new(pb.PutJobResponse)); err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

func checkAnswers(ctx context.Context, s *subject, recorded *recording) error {
	for i, request := range recorded.requests {
		response := new(pb.ProcessBatchResponse)
		if err := s.call(ctx, processBatchMethod, request, response); err != nil {
			return err
		}
		if err := sameAnswer(response, recorded.responses[i]); err != nil {
			return fmt.Errorf("batch %d: %w", i+1, err)
		}
	}
	return nil
}

// takeTurns returns the median of each subject's turns. Short turns in a changing order
// spread a noisy neighbour over all the subjects.
func takeTurns(ctx context.Context, subjects map[string]*subject, recorded *recording, o options) (result, error) {
	requests, err := encoded(recorded.requests)
	if err != nil {
		return nil, err
	}
	costs := map[string][]time.Duration{}
	for range 1 + o.rounds {
		for name, s := range subjects {
			cost, err := takeTurn(ctx, s, requests, o.turn)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			costs[name] = append(costs[name], cost)
		}
	}
	medians := result{}
	for name, all := range costs {
		warm := all[1:] // The first turn grows the heap and the buffers.
		slices.Sort(warm)
		medians[name] = warm[len(warm)/2]
	}
	return medians, nil
}

// encoded returns the requests as messages that hold only bytes, so that this process takes little of the machine to send them.
func encoded(requests []*pb.ProcessBatchRequest) ([]proto.Message, error) {
	var messages []proto.Message
	for _, request := range requests {
		data, err := proto.Marshal(request)
		if err != nil {
			return nil, err
		}
		message := new(emptypb.Empty)
		message.ProtoReflect().SetUnknown(data)
		messages = append(messages, message)
	}
	return messages, nil
}

// takeTurn sends the requests one at a time, over and over, and returns the CPU time that the subject spent on each.
func takeTurn(ctx context.Context, s *subject, requests []proto.Message, length time.Duration) (time.Duration, error) {
	before, err := s.cpuTime()
	if err != nil {
		return 0, err
	}
	sent := 0
	for began := time.Now(); sent == 0 || time.Since(began) < length; sent += len(requests) {
		for _, request := range requests {
			if err := s.call(ctx, processBatchMethod, request, new(emptypb.Empty)); err != nil {
				return 0, err
			}
		}
	}
	after, err := s.cpuTime()
	return (after - before) / time.Duration(sent), err
}

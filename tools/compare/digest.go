package main

import (
	"fmt"
	"slices"

	"github.com/flowgo/flowgo/flow-core/yson"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

// sameAnswer returns an error unless two responses have the same outputs and states. Their order may differ, and so may the spelling of a state.
func sameAnswer(got, want *pb.ProcessBatchResponse) error {
	if got.GetStatus() != pb.Status_STATUS_OK {
		return fmt.Errorf("the status is %v", got.GetStatus())
	}
	gotLines, err := digest(got.GetData())
	if err != nil {
		return err
	}
	wantLines, err := digest(want.GetData())
	if err != nil {
		return err
	}
	if len(gotLines) != len(wantLines) {
		return fmt.Errorf("got %d outputs and states, want %d", len(gotLines), len(wantLines))
	}
	for i := range gotLines {
		if gotLines[i] != wantLines[i] {
			return fmt.Errorf("got %.300s, want %.300s", gotLines[i], wantLines[i])
		}
	}
	return nil
}

// digest returns a sorted line for each output and each state.
func digest(result *pb.BatchResult) ([]string, error) {
	var lines []string
	for _, group := range result.GetOutput() {
		for _, message := range group.GetMessages() {
			lines = append(lines, fmt.Sprintf("output %q", message.GetPayload()))
		}
	}
	for _, state := range result.GetInternalStates() {
		for _, item := range state.GetItems() {
			var value any
			if !item.GetErase() {
				if err := yson.Unmarshal(item.GetState(), &value); err != nil {
					return nil, fmt.Errorf("state %s: %w", state.GetName(), err)
				}
			}
			lines = append(lines, fmt.Sprintf("state %s of %q: %v", state.GetName(), item.GetKey(), value))
		}
	}
	slices.Sort(lines)
	return lines, nil
}

package batch

import (
	"fmt"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// The worker fails the whole job for a message or a state that is too large. Refusing it here fails
// only the call that made it, which OnFailure can take.
const (
	// maxStateSize is the 16 MiB of a table's cell, less the YSON that the worker puts around the value.
	maxStateSize = table.MaxValueSize - 32
	// The worker counts a message as it lies in its memory: these bytes, its row, its id and its stream's name.
	messageOverhead = 88
	nameOverhead    = 25
)

var errTooLarge = misconfigured("the batch's outputs exceed 2 GiB; lower max_rows_per_batch in the dynamic spec")

func checkStateSize(size int) error {
	if size > maxStateSize {
		return fmt.Errorf("the value has %d bytes, and the worker stores at most 16 MiB for a key; drop old entries, or use a finer key", size)
	}
	return nil
}

func (l *lane) checkMessageSize(row []byte, stream string, idLength int) error {
	size := messageOverhead + table.MemorySize(row) + nameOverhead + idLength + nameOverhead + len(stream)
	if size > l.plan.Spec.MaxMessageSize {
		return fmt.Errorf("the message takes %d bytes with its id and %d for each column, which is above the worker's limit of %d MiB",
			size, table.CellMemorySize, l.plan.Spec.MaxMessageSize>>20)
	}
	return nil
}

// idLength returns the most bytes that the worker's id for a message can have.
func (l *lane) idLength(group int32, stream string, options *driver.Options) int {
	const epochLength, positionLength, hashLength = 16, 9, 32
	length := len("-") + len(stream) + len(":")
	switch options.ID {
	case driver.IDFromSuffix:
		length += 2*len(options.Suffix) + 1 // escaped and ended
	case driver.IDFromPayload:
		length += hashLength
	default:
		length += positionLength
	}
	inputs := l.batch.request.Inputs
	switch {
	case !l.plan.Swift:
		return length + epochLength
	case group >= 0:
		return length + inputs[group].ID.Len()
	}
	longest := 0
	for _, parent := range l.draft.Families[^group] {
		longest = max(longest, inputs[parent].ID.Len())
	}
	return length + longest + len("-") + hashLength
}

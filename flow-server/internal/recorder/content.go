package recorder

import (
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/flowgo/flowgo/flow-core/driver/secret"
	"github.com/flowgo/flowgo/flow-server/internal/capture"
	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/pbtag"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

const maxErrorText = 64 << 10

func encode(batch *capture.Batch, request *wire.Request, cause error, secrets *secret.Set) (_ []byte, err error) {
	batch.Time, batch.Error = time.Now().UTC(), host.Truncate(cause.Error(), maxErrorText)
	if batch.Request, err = withoutJobInfo(request.Body()); err != nil {
		return nil, err
	}
	for _, unit := range batch.Units() {
		unit.Spec, unit.DynamicSpec = unit.Spec.Clone(), unit.DynamicSpec.Clone()
		unit.Masked = secrets.Mask(unit.Tree())
	}
	return batch.Encode()
}

// withoutJobInfo drops the copy of the specs that a request may carry, which is not masked.
func withoutJobInfo(request []byte) ([]byte, error) {
	kept := make([]byte, 0, len(request))
	for len(request) > 0 {
		field, _, size := protowire.ConsumeField(request)
		if size < 0 {
			return nil, protowire.ParseError(size)
		}
		if field != pbtag.RequestJobInfo>>3 {
			kept = append(kept, request[:size]...)
		}
		request = request[size:]
	}
	return kept, nil
}

package operator

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
	"github.com/flowgo/flowgo/flow-core/flow"
)

// Windows whose values collect rows can reach Flow's limit on a key's state. The runtime would find the
// message at fault, but by encoding and restoring the whole state for each, so that a batch of such
// messages would time out for ever. So windows watch their own size, and mark the key as full in the
// agenda's small state. A row for a full key then fails without touching the large one.

const (
	// fullSize leaves room for what comes between two measurements.
	fullSize = 14 << 20
	// The values are measured once parts of about measureAfter bytes have come, going by one part in sampleEvery.
	measureAfter = 512 << 10
	sampleEvery  = 8
)

var errWindowsFull = fmt.Errorf("the key's open windows hold over %d MiB, and Flow stores at most 16 MiB for a key; "+
	"keep less in their values, or use shorter windows or a finer key", fullSize>>20)

// growth is what has come since the values were last measured.
type growth struct {
	Rows  int64 `yson:"new_rows,omitempty"`
	Bytes int64 `yson:"new_bytes,omitempty"`
}

// sizeWatch marks the keys that are full in one operator.
type sizeWatch[A any] struct {
	*common
	part   codec[A]
	values codec[[]A]
}

// newSizeWatch returns nil if values of A cannot grow.
func newSizeWatch[A any](c *common) *sizeWatch[A] {
	growing := []reflect.Kind{reflect.String, reflect.Slice, reflect.Map, reflect.Pointer, reflect.Interface}
	canGrow := func(t reflect.Type) bool { return slices.Contains(growing, t.Kind()) || gotypes.HasMarshalingMethod(t) }
	if !gotypes.Contains(reflect.TypeFor[A](), canGrow) {
		return nil
	}
	return &sizeWatch[A]{c, newCodec[A](), newCodec[[]A]()}
}

func (w *sizeWatch[A]) isFull(ctx *flow.Context) bool {
	pending, _ := w.agenda.state.read(ctx)
	return pending.Full != "" && slices.Contains(strings.Fields(pending.Full), w.name)
}

// added takes note of a part that has been merged.
func (w *sizeWatch[A]) added(ctx *flow.Context, s *windowsState[A], part A) {
	s.Rows = (s.Rows + 1) % sampleEvery
	if s.Rows != 0 {
		return
	}
	s.Bytes += sampleEvery * w.part.size(part)
	if s.Bytes >= measureAfter {
		s.Bytes = 0
		w.measure(ctx, s.Values)
	}
}

// measure sets or removes the key's mark.
func (w *sizeWatch[A]) measure(ctx *flow.Context, values []A) {
	pending := w.agenda.state.edit(ctx)
	full := slices.DeleteFunc(strings.Fields(pending.Full), func(name string) bool { return name == w.name })
	if w.values.size(values) > fullSize {
		full = append(full, w.name)
	}
	pending.Full = strings.Join(full, " ")
}

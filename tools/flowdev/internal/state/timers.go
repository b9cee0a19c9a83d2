package state

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"strconv"

	"github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker"
	"github.com/flowgo/flowgo/tools/flowdev/internal/input"
	"github.com/flowgo/flowgo/tools/flowdev/internal/rowjson"
)

// timerRow is what follows the key's columns in the line of a timer.
type timerRow struct {
	Trigger    uint64 `yson:"$trigger"`
	EventTime  uint64 `yson:"$event_time"`
	SystemTime uint64 `yson:"$system_time"`
	ID         string `yson:"$id"`
}

// timerSchema is the schema of a timerRow, whose derivation cannot fail.
var timerSchema, _ = table.Derive(reflect.TypeFor[timerRow]())

func saveTimers(out io.Writer, timers *worker.SavedTimers) error {
	keys := rowjson.NewWriter(timers.Key.WithoutComputed(), rowjson.Exact)
	var line []byte
	for _, t := range timers.Pending {
		var err error
		if line, err = keys.Members(append(line[:0], '{'), t.Key); err != nil {
			return fmt.Errorf("a timer of %s, key %s: %w", timers.Stream, table.FormatRow(t.Key), err)
		}
		line = strconv.AppendUint(rowjson.AppendKey(line, "$trigger"), t.Trigger, 10)
		line = strconv.AppendUint(rowjson.AppendKey(line, "$event_time"), t.EventTime, 10)
		line = strconv.AppendUint(rowjson.AppendKey(line, "$system_time"), t.SystemTime, 10)
		line = append(rowjson.AppendString(rowjson.AppendKey(line, "$id"), t.ID), "}\n"...)
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return nil
}

func readTimers(ctx context.Context, f *input.File, key *table.Schema, room int) (timers []worker.SavedTimer, err error) {
	timers = make([]worker.SavedTimer, 0, room)
	var t timerRow
	err = eachRow(ctx, f, key, timerSchema, func(key, rest []byte) error {
		if err := timerSchema.Decode(rest, &t); err != nil {
			return err
		}
		if t.ID == "" || min(t.Trigger, t.EventTime, t.SystemTime) == 0 || max(t.Trigger, t.EventTime, t.SystemTime) == math.MaxUint64 {
			return errors.New(`a timer needs an "$id", and Unix seconds in "$trigger", "$event_time" and "$system_time"`)
		}
		timers = append(timers, worker.SavedTimer{Key: key, ID: t.ID, Trigger: t.Trigger, EventTime: t.EventTime, SystemTime: t.SystemTime})
		return nil
	})
	return timers, err
}

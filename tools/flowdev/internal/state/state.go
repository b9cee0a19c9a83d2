// Package state saves the worker's tables as JSON Lines and loads them again.
//
// Users keep these files, so the format is versioned: every later release must read version 1.
package state

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker"
	"github.com/flowgo/flowgo/tools/flowdev/internal/input"
	"github.com/flowgo/flowgo/tools/flowdev/internal/rowjson"
)

const version = 1

// Kind says what the values of a table are.
type Kind string

// The kinds of saved state.
const (
	Internal Kind = "internal"
	Rows     Kind = "table"
	Proto    Kind = "proto"
)

// opaqueValue is how a value that is no row is saved: as YSON if that gives its bytes back, else as the bytes.
type opaqueValue struct {
	YSON  yson.RawValue `yson:"$value"`
	Bytes []byte        `yson:"$bytes"`
}

// opaque is the schema of an opaqueValue, whose derivation cannot fail.
var opaque, _ = table.Derive(reflect.TypeFor[opaqueValue]())

// Header is the first line of a saved table.
type Header struct {
	Version   int           `yson:"$flowdev_state"`
	Name      string        `yson:"name"`
	Kind      Kind          `yson:"kind"`
	ProtoType string        `yson:"proto_type,omitempty"`
	Key       []savedColumn `yson:"key"`
	Columns   []savedColumn `yson:"columns,omitempty"`

	// Schema holds Columns as they were read.
	Schema *table.Schema `yson:"-"`
}

type savedColumn struct {
	Name string     `yson:"name"`
	Type *yson.Node `yson:"type_v3"`
}

// ReadHeader returns the header of a file, or nil if it holds just rows.
func ReadHeader(f *input.File) (*Header, error) {
	n := f.Header()
	if n == nil {
		return nil, nil //nolint:nilnil // Having no header is no fault.
	}
	if v := n.Get(input.HeaderKey); v.Kind != yson.KindInt || v.Int != version {
		return nil, fmt.Errorf("%s: the state is saved in version %.20s of the format, and this flowdev reads version %d",
			f.Name, v.String(), version)
	}
	h := &Header{Schema: &table.Schema{}}
	_, err := n.Decode(h)
	if columns := n.Get("columns"); err == nil && columns != nil {
		h.Schema, err = table.SchemaFromNode(columns)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: the header of the saved state is damaged: %w", f.Name, err)
	}
	return h, nil
}

// KindOf returns the kind under which a table is saved.
func KindOf(t *worker.Table) Kind {
	switch {
	case t.Value != nil:
		return Rows
	case t.ProtoType != "":
		return Proto
	}
	return Internal
}

// Save writes a header, and a line for each key in order.
func Save(out io.Writer, t *worker.Table) error {
	header, err := headerLine(t)
	if err != nil {
		return err
	}
	if _, err := out.Write(header); err != nil {
		return err
	}
	return WriteRows(out, t, []byte("{"), rowjson.Exact)
}

func headerLine(t *worker.Table) ([]byte, error) {
	saved := func(schema *table.Schema) (columns []savedColumn) {
		for _, c := range schema.Node().Items {
			columns = append(columns, savedColumn{c.Get("name").Text, c.Get("type_v3")})
		}
		return columns
	}
	h := Header{Version: version, Name: t.Name, Kind: KindOf(t), ProtoType: t.ProtoType, Key: saved(t.PlainKey())}
	if t.Value != nil {
		h.Columns = saved(t.Value)
	}
	text, err := yson.Marshal(h)
	if err != nil {
		return nil, err
	}
	n, err := yson.Parse(text)
	if err != nil {
		return nil, err
	}
	return append(rowjson.AppendNode(nil, n, rowjson.Plain), '\n'), nil
}

// WriteRows writes a line for each key of a table. Each starts with opening, an unfinished JSON object.
func WriteRows(out io.Writer, t *worker.Table, opening []byte, style rowjson.Style) error {
	keys, values := rowjson.NewWriter(t.Key, style), appendOpaque
	if t.Value != nil {
		values = rowjson.NewWriter(t.Value, style).Members
	}
	var line []byte
	for key, value := range t.All() {
		var err error
		if line, err = keys.Members(append(line[:0], opening...), key); err == nil {
			line, err = values(line, value)
		}
		if err != nil {
			return fmt.Errorf("%s, key %s: %w", t.Name, table.FormatRow(key), err)
		}
		line = append(line, "}\n"...)
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return nil
}

func appendOpaque(dst, value []byte) ([]byte, error) {
	if n, err := yson.Parse(value); err == nil && n.Kind != yson.KindEntity && n.Attrs == nil {
		if again, err := yson.MarshalFormat(n, yson.FormatBinary); err == nil && bytes.Equal(again, value) {
			return rowjson.AppendNode(rowjson.AppendKey(dst, "$value"), n, rowjson.Exact), nil
		}
	}
	return rowjson.AppendString(rowjson.AppendKey(dst, "$bytes"), value), nil
}

// Load adds the rows of a file to a table.
func Load(ctx context.Context, t *worker.Table, f *input.File) error {
	key, value := t.PlainKey(), cmp.Or(t.Value, opaque)
	// Computed columns are skipped, since the table computes them again.
	rows, err := f.NewReader(table.Concat(key, value), t.Key.Names()...)
	if err != nil {
		return err
	}
	keyWidth := len(key.Names())
	for ctx.Err() == nil {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := put(t, row, keyWidth); err != nil {
			return rows.Locate(err)
		}
	}
	return context.Cause(ctx)
}

func put(t *worker.Table, row []byte, keyWidth int) error {
	key, value, err := table.SplitRow(row, keyWidth)
	if err != nil {
		return err
	}
	if _, taken, err := t.Get(key); err != nil {
		return err
	} else if taken {
		return fmt.Errorf("an earlier row has the same key %s, in the columns %v", table.FormatRow(key), t.PlainKey().Names())
	}
	if t.Value != nil {
		return t.Put(key, value)
	}
	var saved opaqueValue
	switch err := opaque.Decode(value, &saved); {
	case err != nil:
		return err
	case (saved.YSON == nil) == (saved.Bytes == nil):
		return errors.New(`a row of this state needs either "$value" or "$bytes"`)
	case saved.YSON == nil:
		return t.Put(key, saved.Bytes)
	default:
		return t.Put(key, saved.YSON)
	}
}

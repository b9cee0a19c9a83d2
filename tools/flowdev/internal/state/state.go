// Package state saves what a run leaves, and loads it again.
//
// Each table is a file of JSON Lines (state.go), and so are the timers of each stream (timers.go). A [Writer]
// puts them in a folder, whose manifest has the rest of the worker's snapshot (run.go). [Open] reads that (open.go).
//
// Users keep these files, so every later release must read them: version 1 of a table's file, and both
// versions of a folder.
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

func kindOf(value *table.Schema, protoType string) Kind {
	switch {
	case value != nil:
		return Rows
	case protoType != "":
		return Proto
	}
	return Internal
}

// save writes a header, and a line for each key in order.
func save(out io.Writer, t *worker.SavedTable) error {
	header, err := headerLine(t)
	if err != nil {
		return err
	}
	if _, err := out.Write(header); err != nil {
		return err
	}
	return WriteRows(out, t, []byte("{"), rowjson.Exact)
}

func headerLine(t *worker.SavedTable) ([]byte, error) {
	saved := func(schema *table.Schema) (columns []savedColumn) {
		for _, c := range schema.Node().Items {
			columns = append(columns, savedColumn{c.Get("name").Text, c.Get("type_v3")})
		}
		return columns
	}
	h := Header{Version: version, Name: t.Name, Kind: kindOf(t.Value, t.ProtoType), ProtoType: t.ProtoType, Key: saved(t.Key.WithoutComputed())}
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
func WriteRows(out io.Writer, t *worker.SavedTable, opening []byte, style rowjson.Style) error {
	keys, values := rowjson.NewWriter(t.Key.WithoutComputed(), style), appendOpaque
	if t.Value != nil {
		values = rowjson.NewWriter(t.Value, style).Members
	}
	var line []byte
	for key, value := range t.Rows.All() {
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
	return eachRow(ctx, f, t.Key, cmp.Or(t.Value, opaque), func(key, value []byte) error { return put(t, key, value) })
}

// eachRow reads a file whose rows have the plain columns of a key and then some others, and visits those two parts of each.
func eachRow(ctx context.Context, f *input.File, key, others *table.Schema, visit func(key, others []byte) error) error {
	plain := key.WithoutComputed()
	// Computed columns are skipped, since the worker computes them again.
	rows, err := f.NewReader(table.Concat(plain, others), key.Names()...)
	if err != nil {
		return err
	}
	keyWidth := len(plain.Names())
	for ctx.Err() == nil {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		head, tail, err := table.SplitRow(row, keyWidth)
		if err == nil {
			err = visit(head, tail)
		}
		if err != nil {
			return rows.Locate(err)
		}
	}
	return context.Cause(ctx)
}

func put(t *worker.Table, key, value []byte) error {
	_, taken, err := t.Get(key)
	switch {
	case err != nil:
		return err
	case taken:
		return fmt.Errorf("an earlier row has the same key %s, in the columns %v", table.FormatRow(key), t.PlainKey().Names())
	case t.Value == nil:
		if value, err = opaqueBytes(value); err != nil {
			return err
		}
	}
	return t.Put(key, value)
}

// opaqueBytes returns the value that a row of the schema opaque stands for.
func opaqueBytes(row []byte) ([]byte, error) {
	var saved opaqueValue
	switch err := opaque.Decode(row, &saved); {
	case err != nil:
		return nil, err
	case (saved.YSON == nil) == (saved.Bytes == nil):
		return nil, errors.New(`a row of this state needs either "$value" or "$bytes"`)
	case saved.YSON == nil:
		return saved.Bytes, nil
	}
	return saved.YSON, nil
}

package refdata

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
)

var errNull = errors.New("it holds only a null")

// JSON parses one JSON value, for [Class]. So that no rule is dropped in silence, these are errors: a key
// that T has no field for, a key that is given twice, and a null in place of a number or a bool.
func JSON[T any](text []byte) (data T, err error) {
	if string(bytes.TrimSpace(text)) == "null" {
		return data, errNull
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&data); err != nil {
		return data, placeJSONError(text, err)
	}
	if rest := bytes.TrimLeft(text[decoder.InputOffset():], " \t\r\n"); len(rest) > 0 {
		return data, fmt.Errorf("line %d: more follows the JSON value", lineAt(text, int64(len(text)-len(rest))))
	}
	return data, (&lossFinder{text: text}).value(reflect.TypeFor[T]())
}

func placeJSONError(text []byte, err error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", lineAt(text, syntax.Offset-1), err)
	}
	if misfit, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("line %d: %w", lineAt(text, misfit.Offset-1), err)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return errors.New("the text ends before the JSON value does")
	}
	return err
}

func lineAt(text []byte, offset int64) int {
	return 1 + bytes.Count(text[:min(max(offset, 0), int64(len(text)))], []byte("\n"))
}

// YSON parses one YSON value, for [Class], by the rules for parameters: "10s" is a duration. A key
// that T has no field for is an error.
func YSON[T any](text []byte) (data T, err error) {
	root, err := yson.Parse(text)
	if err != nil {
		return data, err
	}
	if root.Kind == yson.KindEntity {
		return data, errNull
	}
	unknown, err := root.Decode(&data)
	if misfit, ok := errors.AsType[*yson.DecodeError](err); ok {
		return data, fmt.Errorf("line %d: %w", misfit.Pos.Line, misfit)
	}
	if err == nil && len(unknown) > 0 {
		err = fmt.Errorf("line %d: unknown key %q", unknown[0].Pos.Line, strings.Join(unknown[0].Path, "/"))
	}
	return data, err
}

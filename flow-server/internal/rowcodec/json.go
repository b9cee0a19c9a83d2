package rowcodec

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// jsonForm plans a Go type that goes through encoding/json, and refuses what that would drop in silence.
func (d direction) jsonForm(g reflect.Type) (*stringForm, error) {
	if err := d.checkJSONType(g, true, map[jsonPart]bool{}); err != nil {
		return nil, err
	}
	dynamic := gotypes.Contains(g, func(t reflect.Type) bool { return t.Kind() == reflect.Interface })
	return &stringForm{
		store: func(b []byte, dst raw.Pointer, _ *raw.Arena) error {
			text := bytes.Clone(logical.JSONText(b))
			if dynamic && hasWideNumber(text) {
				return unmarshalWide(text, dst.Value(g))
			}
			return json.Unmarshal(text, dst.Interface(g))
		},
		load: func(dst []byte, src raw.Pointer) ([]byte, error) {
			b, err := json.Marshal(src.Interface(g))
			if err == nil && (dynamic || bytes.Contains(b, []byte(`\ufffd`))) {
				err = checkJSONValue(src.Value(g))
			}
			return append(dst, b...), err
		},
	}, nil
}

// jsonPart is a type as encoding/json meets it. That calls a pointer's methods only on a value with an address.
type jsonPart struct {
	typ         reflect.Type
	addressable bool
}

// jsonMethod returns the name of the method that encoding/json leaves a value to, or "".
func (d direction) jsonMethod(t reflect.Type, addressable bool) string {
	if addressable || d == reading {
		t = reflect.PointerTo(t)
	}
	methods := []reflect.Type{reflect.TypeFor[json.Marshaler](), reflect.TypeFor[encoding.TextMarshaler]()}
	if d == reading {
		methods = []reflect.Type{reflect.TypeFor[json.Unmarshaler](), reflect.TypeFor[encoding.TextUnmarshaler]()}
	}
	if i := slices.IndexFunc(methods, t.Implements); i >= 0 {
		return methods[i].Method(0).Name
	}
	return ""
}

func (d direction) checkJSONType(t reflect.Type, addressable bool, seen map[jsonPart]bool) error {
	if seen[jsonPart{t, addressable}] {
		return nil
	}
	seen[jsonPart{t, addressable}] = true
	if t.Kind() == reflect.Pointer {
		return d.checkJSONType(t.Elem(), true, seen)
	}
	if method := d.jsonMethod(t, addressable); method != "" {
		return gotypes.JSON.CheckMethod(t, method)
	}
	if method := d.jsonMethod(t, true); method != "" {
		return fmt.Errorf("encoding/json cannot call the method %s of a %v inside a map or an interface; use a *%[2]v", method, t)
	}
	switch t.Kind() {
	case reflect.Chan, reflect.Func, reflect.Complex64, reflect.Complex128:
		return fmt.Errorf("encoding/json does not take a %v", t)
	case reflect.Map:
		return d.checkJSONType(t.Elem(), false, seen)
	case reflect.Slice:
		return d.checkJSONType(t.Elem(), true, seen)
	case reflect.Array:
		return d.checkJSONType(t.Elem(), addressable, seen)
	case reflect.Struct:
		return d.checkJSONStruct(t, addressable, seen)
	default:
		return nil
	}
}

func (d direction) checkJSONStruct(t reflect.Type, addressable bool, seen map[jsonPart]bool) error {
	if err := gotypes.JSON.CheckFields(t, d == writing); err != nil {
		return err
	}
	for _, f := range gotypes.JSON.Fields(t) {
		if err := d.checkJSONType(f.Type, addressable, seen); err != nil {
			return fmt.Errorf("field %s: %w", f.GoName, err)
		}
	}
	return nil
}

// checkedJSONTypes holds the types that were found in an interface and passed.
var checkedJSONTypes sync.Map

// checkJSONValue refuses what only a value shows: a type inside an interface, and a string whose
// bytes encoding/json has replaced. The value has been marshaled, so it has no cycle.
func checkJSONValue(v reflect.Value) error {
	if v.Kind() == reflect.Interface && !v.IsNil() {
		v = v.Elem()
		_, err := cached(&checkedJSONTypes, v.Type(), func() (bool, error) {
			return true, writing.checkJSONType(v.Type(), false, map[jsonPart]bool{})
		})
		if err != nil {
			return err
		}
	}
	if v.Type().PkgPath() != "" && writing.jsonMethod(v.Type(), true) != "" {
		return nil
	}
	if v.Kind() == reflect.String && !utf8.ValidString(v.String()) {
		return fmt.Errorf("%s is not valid UTF-8, which JSON needs; use a []byte", table.Quote(v.String()))
	}
	for _, part := range jsonParts(v) {
		if err := checkJSONValue(part); err != nil {
			return err
		}
	}
	return nil
}

// jsonParts returns the target of a pointer, the keys and values of a map, the items of a list, or the fields of a struct.
func jsonParts(v reflect.Value) (parts []reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			return []reflect.Value{v.Elem()}
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			parts = append(parts, key, value)
		}
	case reflect.Slice, reflect.Array:
		for i := 0; i < v.Len() && !isWord(v.Type().Elem()); i++ {
			parts = append(parts, v.Index(i))
		}
	case reflect.Struct:
		for _, f := range gotypes.JSON.Fields(v.Type()) {
			if part, err := v.FieldByIndexErr(f.Index); err == nil {
				parts = append(parts, part)
			}
		}
	}
	return parts
}

// Package encoding/json gives an any a float64 for every number, which rounds a 64-bit id. Here a
// number that a float64 cannot hold becomes an int64, a uint64 or a json.Number instead.

// A float64 holds every number of exactDigits digits, and is told from its neighbours by fullDigits.
const (
	exactDigits = 15
	fullDigits  = 17
)

func hasWideNumber(text []byte) bool {
	for token := range logical.JSONTokens(text) {
		isNumber := token[0] >= '0' && token[0] <= '9'
		if isNumber && (len(token) > exactDigits || bytes.ContainsAny(token, "eE")) && !fitsDouble(string(token)) {
			return true
		}
	}
	return false
}

// fitsDouble reports whether a JSON number means no more than the nearest float64 does.
func fitsDouble(number string) bool {
	number = strings.TrimPrefix(number, "-")
	if !strings.ContainsAny(number, ".eE") {
		n, err := strconv.ParseUint(number, 10, 64)
		return err == nil && n <= 1<<53
	}
	digits := significantDigits(number)
	if digits == "" {
		return true
	}
	nearest, err := strconv.ParseFloat(number, 64)
	return err == nil && len(digits) <= fullDigits && digits == significantDigits(strconv.FormatFloat(nearest, 'e', len(digits)-1, 64))
}

func significantDigits(number string) string {
	mantissa, _, _ := strings.Cut(strings.ToLower(number), "e")
	return strings.Trim(strings.Replace(mantissa, ".", "", 1), "0")
}

// unmarshalWide is json.Unmarshal for a text that has a wide number.
func unmarshalWide(text []byte, dst reflect.Value) error {
	if !json.Valid(text) {
		return errors.New(table.Quote(text) + " is not valid JSON")
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(dst.Addr().Interface()); err != nil {
		return err
	}
	narrowNumbers(dst)
	return nil
}

// narrowNumbers replaces each json.Number in an interface by the plainest type that holds it.
func narrowNumbers(v reflect.Value) {
	switch {
	case reading.jsonMethod(v.Type(), true) != "":
	case v.Kind() == reflect.Interface && !v.IsNil():
		if number, ok := v.Interface().(json.Number); ok {
			v.Set(reflect.ValueOf(narrow(number)))
		} else {
			narrowNumbers(v.Elem())
		}
	case v.Kind() == reflect.Map:
		slot := reflect.New(v.Type().Elem()).Elem()
		for key, value := range v.Seq2() {
			slot.Set(value)
			narrowNumbers(slot)
			v.SetMapIndex(key, slot)
		}
	default:
		for _, part := range jsonParts(v) {
			narrowNumbers(part)
		}
	}
}

func narrow(number json.Number) any {
	if fitsDouble(string(number)) {
		f, _ := number.Float64()
		return f
	}
	if n, err := number.Int64(); err == nil {
		return n
	}
	if n, err := strconv.ParseUint(string(number), 10, 64); err == nil {
		return n
	}
	return number
}

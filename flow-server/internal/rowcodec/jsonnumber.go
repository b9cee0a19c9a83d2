package rowcodec

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strconv"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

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

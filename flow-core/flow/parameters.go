package flow

import (
	"fmt"
	"reflect"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
	"github.com/flowgo/flowgo/flow-core/yson"
)

// Defaulter is parameters, of a job or a resource, that set their own defaults before they are decoded.
type Defaulter interface {
	SetDefaults()
}

// Validator is parameters, of a job or a resource, that check themselves after they are decoded.
// An error fails the set-up or the load, and the offline check.
type Validator interface {
	Validate() error
}

// Parameters decodes the spec's parameters, overlaid by processing_function_parameters, into dst,
// which holds the defaults. It may be a [Defaulter], for the fields that are still zero, and a
// [Validator]. Both "10s" and 10000 give a duration of ten seconds. A key that neither the worker nor
// dst knows is logged at run time, and is an error in the offline check.
func (j *Job) Parameters(dst any) error { return j.readParameters(j.environment.Spec, dst, false) }

// DynamicParameters is [Job.Parameters] for the dynamic spec. When that changes, the set-up
// function runs again.
func (j *Job) DynamicParameters(dst any) error {
	return j.readParameters(j.environment.DynamicSpec, dst, true)
}

// readParameters also declares its error, so that a set-up which ignores it does not run on half its parameters.
func (j *Job) readParameters(computation *yson.Node, dst any, dynamic bool) error {
	d := j.declare()
	read := decodeParameters(driver.JobParameters(computation), dst)
	read.Dynamic = dynamic
	switch {
	case read.Err != nil && dynamic:
		read.Err = fmt.Errorf("dynamic parameters: %w", read.Err)
	case read.Err != nil:
		read.Err = fmt.Errorf("parameters: %w", read.Err)
	}
	d.Parameters = append(d.Parameters, read)
	return read.Err
}

// readResourceParameters reads into a new *T, or a new T if that is a pointer already.
func readResourceParameters[T any](parameters *yson.Node) driver.Parameters {
	t := reflect.TypeFor[T]()
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return decodeParameters(parameters, reflect.New(t).Interface())
}

// typedParameters returns the T in what readResourceParameters has read.
func typedParameters[T any](value any) T {
	if p, ok := value.(*T); ok {
		return *p
	}
	return value.(T)
}

// decodeParameters takes a node that is nil, or not a map, as empty.
func decodeParameters(parameters *yson.Node, dst any) driver.Parameters {
	read := driver.Parameters{Value: dst}
	if defaulter, ok := dst.(Defaulter); ok {
		setDefaults(defaulter)
	}
	if parameters != nil && parameters.Kind != yson.KindMap {
		parameters = nil
	}
	// User code may get parts of the tree, and the runtime goes on using the original.
	read.Unknown, read.Err = parameters.Clone().Decode(dst)
	if validator, ok := dst.(Validator); ok && read.Err == nil {
		read.Err = validator.Validate()
	}
	return read
}

// setDefaults keeps the fields that the caller has filled in.
func setDefaults(dst Defaulter) {
	target := reflect.Indirect(reflect.ValueOf(dst))
	if !target.CanSet() {
		return // decoding reports that
	}
	given := reflect.ValueOf(target.Interface())
	dst.SetDefaults()
	restoreGiven(target, given)
}

func restoreGiven(target, given reflect.Value) {
	switch {
	case given.IsZero():
	case given.Kind() == reflect.Struct && len(gotypes.YSON.Fields(given.Type())) > 0:
		for i := range given.NumField() {
			restoreGiven(target.Field(i), given.Field(i))
		}
	case target.CanSet():
		target.Set(given)
	}
}

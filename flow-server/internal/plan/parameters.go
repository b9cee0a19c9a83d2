package plan

import (
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

// UsersPart returns a computation's spec without what derivation has put among its parameters.
func UsersPart(computation *yson.Node) *yson.Node {
	parameters := computation.Get("processing_function_parameters")
	if parameters.Get(spec.CopiesKey) == nil && parameters.Get(spec.PassUntimedKey) == nil {
		return computation
	}
	part := computation.Clone()
	part.Get("processing_function_parameters").Delete(spec.CopiesKey)
	part.Get("processing_function_parameters").Delete(spec.PassUntimedKey)
	return part
}

// addParameters is told whether the set-up ran to its end. If not, it may not have come to its parameters.
func (p *Plan) addParameters(complete bool) {
	var static, dynamic []driver.Parameters
	for _, read := range p.Declared.Parameters {
		if read.Err != nil {
			p.Faults = append(p.Faults, &finding.Fault{Path: path{"parameters"}, Dynamic: read.Dynamic, Err: read.Err})
		}
		if read.Dynamic {
			dynamic = append(dynamic, read)
		} else {
			static = append(static, read)
		}
	}
	if complete || len(static) > 0 {
		p.UnknownStatic = unknownKeys(UsersPart(p.Spec.Node), static, spec.WorkerParameters())
	}
	if complete || len(dynamic) > 0 {
		p.UnknownDynamic = unknownKeys(p.DynamicSpec, dynamic, spec.WorkerDynamicParameters())
	}
}

// unknownKeys lists the parameters that neither the worker nor any of the code's structs knows.
func unknownKeys(computation *yson.Node, reads []driver.Parameters, workersOwn []string) (unknown []yson.UnknownKey) {
	misses, known := map[string]int{}, map[string][]string{}
	for _, read := range reads {
		for _, key := range read.Unknown {
			if len(key.Path) > 1 {
				unknown = append(unknown, key)
				continue
			}
			misses[key.Path[0]]++
			known[key.Path[0]] = append(known[key.Path[0]], key.Known...)
		}
	}
	for _, pair := range driver.JobParameters(computation).Pairs {
		if misses[pair.Key] == len(reads) && !slices.Contains(workersOwn, pair.Key) {
			unknown = append(unknown, yson.UnknownKey{Path: []string{pair.Key}, Pos: pair.Pos, Known: known[pair.Key]})
		}
	}
	return unknown
}

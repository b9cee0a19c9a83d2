package plan

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// knownFields lists, by type, the fields of package driver's declarations that this server acts on.
// A program may be built with a newer flow-core, whose structs have more. To run its code without
// one of those would give wrong results in silence.
var knownFields = map[string]string{
	"Registry":      "Computations Functions ResourceClasses Modules Sources Sinks",
	"Computation":   "ID Source Setup Site",
	"Function":      "Name Setup Site",
	"ResourceClass": "Name Site Err Type New ReadStatic ReadDynamic Load Reconfigure Unload",
	"Source":        "Name Type Static TimeColumn TimeInMillis Disorder IdleAfter Site",
	"Sink":          "Stream Sorted KeyColumns Site",
	"Module":        "Name Site SuppliesClients Start",

	"Declarations": "Inputs Outputs States Keys Timers Visitors Uses Parameters Concurrency ExactTimes Faults",
	"Input":        "Type Streams OnMessage OnKey OnBatch OnFailure KeyColumns DeadLetters TimeColumn TimeInMillis",
	"DeadLetters":  "Output MaxShare",
	"Output":       "Type Stream Handle",
	"State":        "Type Name Joined Handle JoinColumns",
	"Key":          "Type Handle Columns",
	"Timer":        "Stream OnFire Handle Clock",
	"Visitor":      "Stream OnVisit",
	"Use":          "Type Alias Handle",
	"Parameters":   "Dynamic Value Unknown Err",
}

// refuseUnknown returns an error for each field that is set and not known, in a registry or in a job's declarations.
func refuseUnknown(declared any) (faults []error) {
	names := unknownFields(reflect.ValueOf(declared))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		faults = append(faults, fmt.Errorf("the code declares %s, which needs a newer flow-server; upgrade that module", name))
	}
	return faults
}

func unknownFields(v reflect.Value) (names []string) {
	v = reflect.Indirect(v)
	if v.Kind() == reflect.Slice {
		for _, item := range v.Seq2() {
			names = append(names, unknownFields(item)...)
		}
	}
	if v.Kind() != reflect.Struct || knownFields[v.Type().Name()] == "" {
		return names
	}
	known := strings.Fields(knownFields[v.Type().Name()])
	for field, value := range v.Fields() {
		if slices.Contains(known, field.Name) {
			names = append(names, unknownFields(value)...)
		} else if !value.IsZero() && field.Tag.Get("driver") != "hint" {
			names = append(names, v.Type().Name()+"."+field.Name)
		}
	}
	return names
}

package place

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
)

// Allow marks keys as legal although the model has no use for them, and checks the type of their values.
func (p *Place) Allow(check Type, keys ...string) {
	if !p.Trusted() {
		p.known = append(p.known, keys...)
	}
	for _, key := range keys {
		if node, pos := p.find(key); node != nil {
			check(p.Child(key, node, pos))
		}
	}
}

// AllowKeys is [Place.Allow] for a table of keys.
func (p *Place) AllowKeys(keys Keys) {
	if p.Node == nil {
		return
	}
	for key, check := range keys {
		p.Allow(check, key)
	}
}

// RefuseNull makes the readers of this walk refuse #, as the worker does wherever a value is not optional.
// Other walks, and forks of this one, read it as an absent value.
func (p *Place) RefuseNull() { p.log.nullable = map[*yson.Node]bool{} }

// AllowNull lets the values under some keys be #.
func (p *Place) AllowNull(keys ...string) {
	if p.log.nullable == nil {
		return
	}
	for _, key := range keys {
		node, _ := p.find(key)
		p.log.nullable[node] = true
	}
}

// Finish reports the keys of a map that nothing has looked up or allowed, except for the others, which may hold anything.
func (p *Place) Finish(others ...string) {
	p.Allow(Anything, others...)
	where := ""
	if p.noun == "" && !p.Trusted() {
		where = " in " + p.Key
	}
	for key, hint := range p.UnknownKeys() {
		key.UnknownKeyf(hint, "unknown key %q%s", key.Key, where)
	}
}

// UnknownKeys yields the place of each key that nothing has looked up or allowed, with a hint at what it stands for.
func (p *Place) UnknownKeys() iter.Seq2[*Place, string] {
	return func(yield func(*Place, string) bool) {
		for _, pair := range cmp.Or(p.Node, &noNode).Pairs {
			if p.Trusted() || slices.Contains(p.known, pair.Key) {
				continue
			}
			if !yield(p.Child(pair.Key, nil, pair.Pos), keyHint(pair.Key, p.known)) {
				return
			}
		}
	}
}

// IsNearMiss reports whether key differs by a slip from one that was looked up or allowed.
func (p *Place) IsNearMiss(key string) bool { return suggest.Nearest(key, p.known) != "" }

// homes says where the keys go that people most often write at another level.
var homes = map[string]string{
	"computations":                           "spec",
	"resources":                              "spec",
	"streams":                                "spec",
	"dynamic_spec":                           "the outermost map, beside spec",
	"vanilla":                                "the outermost map, beside spec",
	"sinks":                                  "a computation",
	"source_streams":                         "a computation",
	"timer_streams":                          "a computation",
	"internal_states":                        "a computation's parameters",
	"allow_batching_with_relaxed_guarantees": "a computation's parameters",
	"watermark_strategy":                     "a computation",
	"event_timestamp_assigner":               "a computation's watermark_strategy",
	"watermark_generator":                    "a computation's watermark_strategy",
	"out_of_orderness_bound":                 "a computation's watermark_strategy.watermark_generator",
	"idle_partitions":                        "a computation's watermark_strategy.watermark_generator",
	"key_schema_override":                    "a joiner's join_on",
	"queue_path":                             "the parameters of a queue's source or sink",
	"consumer_path":                          "the parameters of a queue's source",
	"table_path":                             "the parameters of a table's sink",
	"companion_resource_class":               "a resource's parameters",
	"entrypoint":                             "the companion manager's parameters",
	"max_rows_per_batch":                     "dynamic_spec.computations.ID",
	"max_bytes_per_batch":                    "dynamic_spec.computations.ID",
	"batch_duration":                         "dynamic_spec.computations.ID",
	"desired_partition_count":                "dynamic_spec.computations.ID.parameters",
}

// shortestStem keeps a few letters from passing for the start of a key.
const shortestStem = 4

// keyHint guesses what an unknown key stands for: a slip, a key of another level, or the start of a known key.
func keyHint(key string, known []string) string {
	if hint := suggest.Hint(key, known); hint != "" {
		return hint
	}
	if home, found := homes[key]; found {
		return "; it goes in " + home
	}
	stem := strings.TrimSuffix(key, "s")
	longer := slices.DeleteFunc(slices.Clone(known), func(name string) bool { return !strings.HasPrefix(name, stem+"_") })
	slices.Sort(longer)
	if len(stem) < shortestStem || len(longer) == 0 {
		return ""
	}
	return "; did you mean " + Quoted(slices.Compact(longer), " or ") + "?"
}

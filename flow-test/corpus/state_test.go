package corpus

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

type word struct {
	Word string `yson:"word"`
}

type line struct {
	Text string `yson:"text"`
}

type count struct {
	Count int64 `yson:"count"`
}

func counter[In any](state, key string, inputs ...string) func(*flow.Job) error {
	return func(job *flow.Job) error {
		flow.KeyBy[string](job, key)
		seen := flow.NewState[count](job, state)
		flow.NewInput[In](job, inputs...).OnMessage(func(ctx *flow.Context, _ In) error {
			seen.Mutate(ctx).Count++
			return nil
		})
		return nil
	}
}

var wordCount = flow.Transform("mapper", counter[word]("word-state", "word", "words"))

func countsWords(_ *testing.T, p *flowtest.Pipeline, here rename) {
	flowtest.Push(p, here("words"), word{"to"}, word{"be"}, word{"or"}, word{"to"})
	flowtest.Push(p, here("words"), word{"be"}, word{"to"})
	p.Finish()
	flowtest.ExpectState(p, "word-state", map[string]count{"to": {3}, "be": {2}, "or": {1}})
}

func splitLines(job *flow.Job) error {
	var settings struct {
		Shortest int `yson:"min_word_length"`
	}
	job.SetDeterministic()
	words := flow.NewOutput[word](job, "words")
	flow.NewInput[line](job, "queue").OnMessage(func(ctx *flow.Context, in line) error {
		for text := range strings.FieldsSeq(in.Text) {
			if len(text) >= settings.Shortest {
				words.Emit(ctx, word{text})
			}
		}
		return nil
	})
	return job.Parameters(&settings)
}

var countInTable = counter[word]("/state", "word", "words")

func countsLongWords(_ *testing.T, p *flowtest.Pipeline, _ rename) {
	flowtest.Push(p, "queue", line{"the rain stays"}, line{""}, line{"rain or more rain"})
	p.Finish()
	flowtest.ExpectState(p, "/state", map[string]count{"rain": {3}, "stays": {1}, "more": {1}})
}

type tag struct {
	Tag string `yson:"tag"`
}

type weight struct {
	Weight int64 `yson:"weight"`
}

type taggedWord struct {
	Word     string `yson:"word"`
	Sequence int64  `yson:"source_sequence"`
	Tag      string `yson:"tag"`
}

type uniqueWord struct {
	Word   string `yson:"word"`
	Weight int64  `yson:"tag_weight"`
}

func tagWords(job *flow.Job) error {
	read, tags := flow.NewState[int64](job, "reader-state"), flow.NewJoined[tag](job, "/word-metadata").By("word")
	return mapper(job, "queue", "words", func(ctx *flow.Context, in word) (taggedWord, error) {
		found, _ := tags.Get(ctx)
		sequence := read.Mutate(ctx)
		*sequence++
		return taggedWord{in.Word, *sequence, found.Tag}, nil
	})
}

func weighNewWords(job *flow.Job) error {
	flow.KeyBy[string](job, "word")
	seen, total := flow.NewState[bool](job, "word-state"), flow.NewState[count](job, "/word-state-external")
	weights, unique := flow.NewJoined[weight](job, "/tag-metadata").By("tag"), flow.NewOutput[uniqueWord](job, "unique-words")
	flow.NewInput[taggedWord](job, "words").OnMessage(func(ctx *flow.Context, in taggedWord) error {
		total.Mutate(ctx).Count++
		if _, again := seen.Get(ctx); !again {
			found, _ := weights.Get(ctx)
			seen.Set(ctx, true)
			unique.Emit(ctx, uniqueWord{in.Word, found.Weight})
		}
		return nil
	})
	return nil
}

func usesAllStates(_ *testing.T, p *flowtest.Pipeline, here rename) {
	flowtest.SetState(p, "/word-metadata", map[string]tag{"oak": {"tree"}, "cod": {"fish"}})
	flowtest.SetState(p, "/tag-metadata", map[string]weight{"tree": {10}, "fish": {20}})
	flowtest.Push(p, "reader/queue", word{"oak"}, word{"cod"}, word{"oak"})
	flowtest.Push(p, "reader/queue", word{"fog"}, word{"cod"})
	p.Finish()
	flowtest.ExpectInOrder(p, here("reader/words"),
		taggedWord{"oak", 1, "tree"}, taggedWord{"cod", 2, "fish"}, taggedWord{"oak", 3, "tree"}, taggedWord{"fog", 4, ""}, taggedWord{"cod", 5, "fish"})
	flowtest.Expect(p, here("counter/unique-words"), uniqueWord{"oak", 10}, uniqueWord{"cod", 20}, uniqueWord{"fog", 0})
	flowtest.ExpectState(p, "word-state", map[string]bool{"oak": true, "cod": true, "fog": true})
	flowtest.ExpectState(p, "/word-state-external", map[string]count{"oak": {2}, "cod": {2}, "fog": {1}})
}

type document struct {
	Data string `yson:"data"`
}

type shuffled struct {
	A     uint64 `yson:"key_a"`
	B     uint64 `yson:"key_b"`
	C     uint64 `yson:"key_c"`
	D     uint64 `yson:"key_d"`
	Value string `yson:"value"`
}

var shuffle = flow.Bundle(
	flow.Transform("reducer", counter[shuffled]("/shuffle-state", "value", "event_a", "event_b", "event_c", "event_d")),
	flow.Source("reader", func(job *flow.Job) error {
		job.SetDeterministic()
		return mapper(job, "queue", "event", func(_ *flow.Context, in document) (out shuffled, err error) {
			err = json.Unmarshal([]byte(in.Data), &out)
			return out, err
		})
	}))

// regroup does in code what the real config has a passthrough for.
func regroup(letter, input string) flow.Component {
	return flow.Transform("shuffle_"+letter, func(job *flow.Job) error {
		job.SetDeterministic()
		flow.KeyBy[uint64](job, "key_"+letter)
		return mapper(job, input, "event_"+letter, func(_ *flow.Context, row flow.Row) (flow.Row, error) { return row, nil })
	})
}

func countsEachCopy(_ *testing.T, p *flowtest.Pipeline, _ rename) {
	flowtest.Push(p, "queue",
		document{`{"a":1,"b":2,"c":3,"d":4,"value":"x"}`}, document{`{"a":5,"b":6,"c":7,"d":8,"value":"y"}`}, document{`{"a":9,"value":"x"}`})
	p.Finish()
	flowtest.Expect(p, "event_d", shuffled{1, 2, 3, 4, "x"}, shuffled{5, 6, 7, 8, "y"}, shuffled{9, 0, 0, 0, "x"})
	flowtest.ExpectState(p, "/shuffle-state", map[string]count{"x": {8}, "y": {4}})
}

type scalarRow struct {
	Key    string   `yson:"key"`
	String *string  `yson:"f_string"`
	Int    *int64   `yson:"f_int64"`
	Uint   *uint64  `yson:"f_uint64"`
	Double *float64 `yson:"f_double"`
	Bool   *bool    `yson:"f_bool"`
}

var scalars = flow.Transform("mapper", func(job *flow.Job) error {
	flow.KeyBy[string](job, "key")
	return mapper(job, "rows", "mapped", func(_ *flow.Context, in scalarRow) (scalarRow, error) { return in, nil })
})

func keepsScalars(_ *testing.T, p *flowtest.Pipeline, here rename) {
	rows := []scalarRow{
		{"extremes", new("é\xff\x00"), new(int64(math.MinInt64)), new(uint64(math.MaxUint64)), new(math.Inf(-1)), new(true)},
		{"zeros", new(""), new(int64(0)), new(uint64(0)), new(0.0), new(false)},
		{Key: "nulls"},
	}
	flowtest.Push(p, here("rows"), rows...)
	p.Finish()
	flowtest.Expect(p, here("mapper/mapped"), rows...)
}

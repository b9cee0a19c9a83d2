package worker_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	public "github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

const (
	transform = `c={$TRANSFORM;$KEYED;$IO;timer_streams={t={}};parameters={internal_states=[s]};
		external_state_managers={"/e"={};"/p"={}};external_state_joiners={"/j"={}}}`
	twoTimers       = `c={$TRANSFORM;$KEYED;$IO;timer_streams={t={};u={}};streams_dependency={out=[t]}}`
	swiftMap        = `c={$SWIFT_MAP;$KEYED;$IO}`
	relaxedMap      = `c={$SWIFT_MAP;$KEYED;$IO;parameters={allow_batching_with_relaxed_guarantees=%true}}`
	swiftSource     = `c={$SWIFT_SOURCE;output_stream_ids=[out];source_streams={q={$QUEUE}}}`
	transformSource = `c={$TRANSFORM_SOURCE;output_stream_ids=[out];source_streams={q={$QUEUE}};parameters={internal_states=[s]}}`
	onePartition    = `computations={c={parameters={desired_partition_count=1}}}`
)

func allSchemas() worker.Options {
	value := schema("[{name=n;type=int64};{name=a;type=string}]")
	return worker.Options{
		Sources:    map[string]*public.Schema{"c/q": schema("$ROW")},
		Tables:     map[string]*public.Schema{"c/e": value, "c/j": value},
		ProtoTypes: map[string]string{"c/p": "shop.Cart"},
	}
}

// twoRows sends the rows a and b to the companion in one batch.
func twoRows(t *testing.T, computation string, companion *fake) (*rig, error) {
	t.Helper()
	r := pipeline{computations: computation, dynamic: onePartition, options: allSchemas()}.start(t, companion)
	name := "in"
	if strings.Contains(computation, "$QUEUE") {
		name = "c/q"
	}
	r.ok(r.Push(name, 0, event("a", 100), event("b", 200)))
	return r, r.Settle(t.Context())
}

func suffixes(mode pb.SuffixMode, texts ...string) (list []*pb.Suffix) {
	for _, text := range texts {
		list = append(list, &pb.Suffix{Mode: &mode, UserDefined: []byte(text)})
	}
	return list
}

const byHash, byUser = pb.SuffixMode_SUFFIX_MODE_PAYLOAD_HASH, pb.SuffixMode_SUFFIX_MODE_USER_DEFINED

func brokenRule(t *testing.T, err error, want string, aborts bool) {
	t.Helper()
	fails(t, err, `computation "c"`, want)
	if rule, ok := errors.AsType[*worker.RuleError](err); !ok || rule.Aborts != aborts || !strings.HasPrefix(err.Error(), `computation "c"`) {
		t.Errorf("got %#v, want a broken rule of c with Aborts = %v", rule, aborts)
	}
}

func TestBadResponses(t *testing.T) {
	good := row("x", 1)
	emit := func(payload []byte) func(*call) { return func(c *call) { c.emit(c.id(0), "out", payload) } }
	stranger := func(c *call) { c.group("stranger") }
	joint := func(c *call) { c.group(c.id(0), c.id(1)).Messages = []*pb.Message{c.message("out", good)} }
	timer := func(c *call) { c.setTimer(c.id(0), 5) }
	suffixed := func(list []*pb.Suffix) func(*call) {
		return func(c *call) { c.emit(c.id(0), "out", good, good).MessageIdSuffixes = list }
	}
	flags := func(list ...bool) func(*call) {
		return func(c *call) { c.emit(c.id(0), "out", good, good).Distribute = list }
	}
	internal := func(name string, value []byte) func(*call) {
		return func(c *call) { c.result.InternalStates = []*pb.State{stateOf(name, c.key(0), value)} }
	}
	external := func(name string, format int32, value []byte) func(*call) {
		return func(c *call) {
			c.result.ExternalStates = []*pb.State{stateOf(name, c.key(0), value)}
			c.result.ExternalStates[0].Format = &format
		}
	}
	for _, test := range []struct {
		name, computation, want string
		aborts                  bool
		handle                  func(*call)
	}{
		{"unknown parent", transform, `parent id "stranger"`, false, stranger},
		{"unknown parent in a swift map", swiftMap, `parent id "stranger"`, true, stranger},
		{"unknown parent in a swift source", swiftSource, `parent id "stranger"`, true, stranger},
		{"no parents", transform, "has no parents", false, func(c *call) { c.emit(c.id(0), "out", good).ParentIds = nil }},
		{"parent outside the dependencies", twoTimers, "streams_dependency does not list", false, emit(good)},
		{"two swift parents", swiftMap, "has 2 parents", false, joint},
		{"two parents in a swift source", swiftSource, "has 2 parents", false, joint},
		{"one swift parent twice", swiftMap, "has 2 parents", false, func(c *call) { joint(c); c.result.Output[0].ParentIds[1] = []byte(c.id(0)) }},
		{"output to an input", transform, "not that of an output stream", false, func(c *call) { c.emit(c.id(0), "in", good) }},
		{"job's stream id in a source", swiftSource, "numbers its streams afresh", false, func(c *call) { c.Streams = nil; emit(good)(c) }},
		{"short row", transform, `does not fit stream "out"`, false, emit(row("x"))},
		{"null row", transform, `does not fit stream "out"`, false, emit([]byte{})},
		{"wrong type", transform, `"n"`, false, emit(row("x", "y"))},
		{"malformed row", transform, "malformed row", true, emit(good[:len(good)-1])},
		{"huge message", transform, "the limit is 16777216", false, emit(row(strings.Repeat("x", 16<<20), 1))},
		{"milliseconds", transform, "event time 1735689600000", false, func(c *call) {
			c.emit(c.id(0), "out", good).Messages[0].EventTimestamp = new(uint64(1735689600000))
		}},
		{"too few flags", swiftSource, "1 distribute flags for 2", true, flags(true)},
		{"too many flags", transformSource, "3 distribute flags for 2", false, flags(true, true, true)},
		{"too few suffixes", swiftMap, "1 message_id_suffixes for 2", false, suffixed(suffixes(byUser, "a"))},
		{"empty suffix", swiftMap, "empty user-defined", false, suffixed(suffixes(byUser, "a", ""))},
		{"suffix in a transform", transform, "only swift computations", false, suffixed(suffixes(byUser, "a", "b"))},
		{"repeated suffix", swiftMap, "share the id", true, suffixed(suffixes(byUser, "a", "a"))},
		{"repeated payload", swiftSource, "share the id", true, suffixed(suffixes(byHash, "", ""))},
		{"repeated parents", relaxedMap, "share the id", true, func(c *call) { joint(c); joint(c) }},
		{"timer in a swift map", swiftMap, "only a transform", false, timer},
		{"timer in a source", transformSource, "only a transform", false, timer},
		{"unnamed timer", twoTimers, "has 2 timer streams", false, timer},
		{"unknown timer", transform, `names "out"`, false, func(c *call) { c.setTimer(c.id(0), 5).StreamId = []byte("out") }},
		{"zero trigger", transform, "trigger of 0", false, func(c *call) { c.setTimer(c.id(0), 0) }},
		{"infinite trigger", transform, "infinite", false, func(c *call) { c.setTimer(c.id(0), 1<<64-1) }},
		{"timer of two keys", transform, "different keys", false, func(c *call) {
			c.group(c.id(0), c.id(1)).Timers = []*pb.NewTimer{{TriggerTimestamp: new(uint64(5))}}
		}},
		{"undeclared state", transform, `"other" is not declared`, false, func(c *call) { c.result.InternalStates = []*pb.State{{Name: new("other")}} }},
		{"joined state", transform, `"/j" is not declared`, false, external("/j", 0, good)},
		{"foreign key", transform, "not a key of the batch", false, func(c *call) { c.result.InternalStates = []*pb.State{stateOf("s", good, nil)} }},
		{"empty state", transform, "empty value", false, internal("s", []byte{})},
		{"empty state in a swift map", swiftMap, "empty value", false, internal("s", []byte{})},
		{"empty row", transform, "empty value", false, external("/e", 0, []byte{})},
		{"unknown format", swiftMap, "unknown format 2", false, external("/e", 2, good)},
		{"proto reset as a row", transform, "came back in format 0", false, external("/p", 0, nil)},
		{"narrow state row", transform, "has 1 values", true, external("/e", 0, row(nil))},
		{"malformed state row", transform, "malformed row", true, external("/e", 0, []byte{1})},
		{"mistyped state row", transform, "does not fit the table", false, external("/e", 0, row(1, 1))},
		{"external state in a source", transformSource, "cannot return external state", false, func(c *call) {
			c.result.ExternalStates = []*pb.State{{Name: new("/e")}}
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			r, err := twoRows(t, test.computation, &fake{handle: test.handle})
			brokenRule(t, err, test.want, test.aborts)
			equal(t, r.rows("out"), "")
		})
	}
}

// on tampers with the responses of one type.
func on[T proto.Message](change func(context.Context, T) error) *fake {
	return &fake{tamper: func(ctx context.Context, response proto.Message) error {
		if response, ok := response.(T); ok {
			return change(ctx, response)
		}
		return nil
	}}
}

func TestBadCalls(t *testing.T) {
	answering := func(s pb.Status) *fake {
		return on(func(_ context.Context, r *pb.ProcessBatchResponse) error { r.Status = &s; return nil })
	}
	trailing := func(key, value string) *fake {
		return on(func(ctx context.Context, _ *pb.ProcessBatchResponse) error {
			return errors.Join(grpc.SetTrailer(ctx, metadata.Pairs(key, value)), errors.New("failed"))
		})
	}
	for _, test := range []struct {
		name, want string
		aborts     bool
		companion  *fake
	}{
		{"wrong echo", "does not echo request_id", true, on(func(_ context.Context, r *pb.ProcessBatchResponse) error {
			r.RequestId = r.GetJobId()
			return nil
		})},
		{"not protobuf", "not valid protobuf", false, on(func(_ context.Context, r *pb.ProcessBatchResponse) error {
			r.ProtoReflect().SetUnknown([]byte{0x1a, 0x7f})
			return nil
		})},
		{"error status", "RS_ERROR", false, answering(pb.Status_STATUS_ERROR)},
		{"never heals", "after 3 sends", false, answering(pb.Status_STATUS_JOB_NOT_FOUND)},
		{"job refused", "answered PutJob", false, on(func(_ context.Context, r *pb.PutJobResponse) error {
			r.Status = pb.Status_STATUS_ERROR.Enum()
			return nil
		})},
		{"incomplete error trailer", "yt-error-bin", true, trailing("yt-error-bin", "\x12\x01x")},
		{"successful error trailer", "code 0", true, trailing("yt-error-bin", "\x08\x00")},
		{"body size trailer", "yt-message-body-size", false, trailing("yt-message-body-size", "1")},
		{"not hosted", `only ["cc"]`, false, &fake{info: "{computations={cc={computation_id=cc}}}"}},
		{"bad info", "does not parse", false, &fake{info: "{computations="}},
		{"bad entry", `give "x" a computation_id`, false, &fake{info: "{computations={c={computation_id=c};x={}}}"}},
		{"format not supported", "needs the format proto", false, &fake{info: "{computations={c={computation_id=c}}}"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			_, err := twoRows(t, transform, test.companion)
			brokenRule(t, err, test.want, test.aborts)
		})
	}
	t.Run("function ids", func(t *testing.T) {
		_, err := twoRows(t, `c={$SWIFT_MAP;$KEYED;$IO;parameters={function_ids=[f]}}`, &fake{})
		brokenRule(t, err, "function_ids", false)
	})
	t.Run("wrong echo of a removal", func(t *testing.T) {
		r, err := twoRows(t, swiftMap, on(func(_ context.Context, r *pb.RemoveJobResponse) error { r.RequestId = r.GetJobId(); return nil }))
		r.ok(err)
		brokenRule(t, r.Close(t.Context()), "RemoveJob does not echo", true)
	})
}

func TestFailedBatch(t *testing.T) {
	// Even these codes do not mean that the companion is down or slow.
	for _, code := range []codes.Code{codes.Internal, codes.Unavailable, codes.DeadlineExceeded} {
		companion := &fake{handle: func(c *call) { c.err = status.Error(code, "the database is away") }}
		r, err := twoRows(t, swiftMap, companion)
		equal(t, err.Error(), `computation "c": the database is away`)
		fails(t, r.Settle(t.Context()), "the database is away")
		equal(t, companion.takeLog(), []string{"start", "put c", "batch STATUS_OK"})
	}
}

func TestTimeout(t *testing.T) {
	companion := on(func(ctx context.Context, _ *pb.ProcessBatchResponse) error {
		<-ctx.Done()
		return status.FromContextError(ctx.Err()).Err()
	})
	r := pipeline{
		computations: swiftMap,
		resources:    `CompanionManager={resource_class_name="NYT::NFlow::NCompanion::TCompanionManager";parameters={timeout=100}}`,
	}.start(t, companion)
	r.ok(r.Push("in", 0, event("a", 1), event("a", 2)))
	fails(t, r.Settle(t.Context()), "after 3 attempts", "no answer to ProcessBatch within 100ms", "2 inputs", "computations.c.max_rows_per_batch")
	companion.mu.Lock()
	defer companion.mu.Unlock()
	for _, resent := range companion.batches {
		equal(t, proto.Equal(resent, companion.batches[0]), true)
	}
}

func TestToleratedResponses(t *testing.T) {
	r, err := twoRows(t, swiftMap, &fake{handle: func(c *call) {
		c.group(c.id(1))
		c.emit(c.id(0), "out", row("dropped"), row("kept", 1)).Distribute = []bool{false, true}
		c.result.InternalStates = []*pb.State{stateOf("ignored", row(1), []byte("x"))}
	}})
	r.ok(err)
	equal(t, r.rows("out"), `["kept";1]`)
	equal(t, strings.HasSuffix(r.messages["out"][0].ID, "-out:00"), true)
}

func TestPassthroughHasTheMessageSizeLimit(t *testing.T) {
	wide := schema(`[{name=k;type=string};{name=l;type=string}]`)
	r := pipeline{
		computations: `c={$COPY;$KEYED;$IO}`,
		options:      worker.Options{Streams: map[string]*public.Schema{"in": wide, "out": wide}},
	}.start(t, nil)
	r.ok(r.Push("in", 0, worker.Row{Data: row("a", strings.Repeat("x", 16<<20))}))
	brokenRule(t, r.Settle(t.Context()), "the limit is", false)
}

func TestLastItemOfAKeyWins(t *testing.T) {
	r := pipeline{computations: `c={$TRANSFORM;$KEYED;$IO;parameters={internal_states=[s]}}`}.start(t, &fake{handle: func(c *call) {
		for _, value := range [][]byte{[]byte("first"), nil, []byte(c.id(0))} {
			c.result.InternalStates = append(c.result.InternalStates, stateOf("s", c.key(0), value))
		}
	}})
	var values []string
	for range 2 {
		r.send("in", event("a", 1))
		values = append(values, dump(r.Table("c", "s")))
		matches(t, values[len(values)-1], `"a"=".*-in:00"`)
	}
	equal(t, values[0] != values[1], true)
}

package jobs_test

import (
	"fmt"
	"log/slog"
	"math"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/server"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

// Package reflect cannot make types with methods, so random types are built on these.
type (
	stampedCount struct {
		time.Time
		Count int64
	}
	pointedCount struct {
		*big.Int
		Count int64
	}
	bigCount struct {
		big.Int
		Count int64
	}
	wrappedTime   struct{ time.Time }
	wrappedCount  struct{ stampedCount }
	embeddedPlain struct {
		onlyB
		*row
	}
	// forgetful stores only one of its fields.
	forgetful struct{ Kept, lost int64 }
)

func (f forgetful) MarshalText() ([]byte, error) { return strconv.AppendInt(nil, f.Kept, 10), nil }

func (f *forgetful) UnmarshalText(text []byte) (err error) {
	f.Kept, err = strconv.ParseInt(string(text), 10, 64)
	return err
}

func typesOf(values ...any) (types []reflect.Type) {
	for _, v := range values {
		types = append(types, reflect.TypeOf(v))
	}
	return types
}

var (
	soundLeaves = append(typesOf(int8(0), int64(0), uint64(0), float32(0), 0.0, "", false, []byte{}, time.Duration(0), time.Time{},
		yson.Time{}, yson.Duration(0), big.Int{}, netip.Addr{}, wrappedTime{}, embeddedPlain{}), reflect.TypeFor[any]())
	riskyLeaves = typesOf(stampedCount{}, pointedCount{}, bigCount{}, wrappedCount{}, forgetful{lost: 1})
	keyTypes    = typesOf("", "", int64(0), time.Time{}, netip.Addr{})
)

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func randomType(random *rand.Rand, depth int) reflect.Type {
	switch n := random.IntN(10); {
	case depth == 0 && n == 0:
		return pick(random, riskyLeaves...)
	case depth == 0:
		return pick(random, soundLeaves...)
	case n == 0:
		return reflect.PointerTo(randomType(random, depth-1))
	case n == 1:
		return reflect.SliceOf(randomType(random, depth-1))
	case n == 2:
		return reflect.ArrayOf(2, randomType(random, depth-1))
	case n == 3:
		return reflect.MapOf(pick(random, keyTypes...), randomType(random, depth-1))
	}
	fields := make([]reflect.StructField, 1+random.IntN(3))
	for i := range fields {
		fields[i] = reflect.StructField{Name: fmt.Sprint("F", i), Type: randomType(random, random.IntN(depth))}
		switch n := random.IntN(40); {
		case n == 0:
			fields[i].Name, fields[i].PkgPath = fmt.Sprint("f", i), "example.com/user"
		case n < 5:
			fields[i].Tag = pick[reflect.StructTag](random, `yson:",inline"`, `yson:"F0"`, `yson:",attr"`, `yson:",value"`)
		case n < 15:
			fields[i].Tag = `yson:",omitempty"`
		}
	}
	return reflect.StructOf(fields)
}

// reachable gives access to an unexported field, as the code of its own package has.
func reachable(field reflect.Value) reflect.Value { return raw.Of(field.Addr()).Value(field.Type()) }

// change alters one random part of a value. Only a risky change puts in what cannot be stored.
func change(random *rand.Rand, v reflect.Value, risky bool) {
	moment := time.Unix(epoch+random.Int64N(3), 0).UTC()
	dynamic := pick[any](random, nil, "a", int64(1), 0.5, []any{uint64(1)}, map[string]any{"a": nil})
	if risky {
		moment = pick(random, moment.Add(7), moment.In(time.FixedZone("CET", 3600)), moment.In(time.FixedZone("", 5400)))
		dynamic = pick[any](random, 1, float32(0.1), []string{"a"}, moment, onlyB{1}, map[string]any{"a": 1})
	}
	switch target := v.Addr().Interface().(type) {
	case *time.Time:
		*target = moment
	case *yson.Time:
		*target = yson.Time(moment)
	case *yson.Duration:
		*target += yson.Duration(moment.Sub(time.Unix(epoch, 0)))
	case *big.Int:
		target.Add(target, new(big.Int).Lsh(big.NewInt(3), 70))
	case *netip.Addr:
		*target = netip.AddrFrom4([4]byte{10, 0, 0, byte(random.IntN(3))})
	case *any:
		*target = dynamic
	default:
		changeByKind(random, v, risky)
	}
}

func changeByKind(random *rand.Rand, v reflect.Value, risky bool) {
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		change(random, v.Elem(), risky)
	case reflect.Slice:
		v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
		change(random, v.Index(random.IntN(v.Len())), risky)
	case reflect.Array:
		change(random, v.Index(random.IntN(v.Len())), risky)
	case reflect.Struct:
		change(random, reachable(v.Field(random.IntN(v.NumField()))), risky)
	case reflect.Map:
		if v.IsNil() {
			v.Set(reflect.MakeMap(v.Type()))
		}
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		change(random, key, risky)
		if old := v.MapIndex(key); old.IsValid() {
			value.Set(old)
		}
		change(random, value, risky)
		v.SetMapIndex(key, value)
	case reflect.Bool:
		v.SetBool(!v.Bool())
	case reflect.String:
		v.SetString(v.String() + pick(random, "", "\xff", "#"))
	case reflect.Float32, reflect.Float64:
		v.SetFloat(pick(random, v.Float()+0.1, math.NaN(), 0))
	case reflect.Uint8, reflect.Uint64:
		v.SetUint(v.Uint() + pick[uint64](random, 1, 1<<63+1))
	default:
		v.SetInt(v.Int() + pick[int64](random, 0, 1, 1<<53+1))
	}
}

// dump spells all that a program could see of a value, but for nil against empty.
func dump(v reflect.Value) string {
	held := reflect.New(v.Type()).Elem()
	held.Set(v)
	var parts []string
	switch target := held.Addr().Interface().(type) {
	case *time.Time, *big.Int, *netip.Addr:
		return fmt.Sprint(target)
	case *yson.Time:
		return fmt.Sprint(time.Time(*target))
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		if v.IsNil() {
			return "nil"
		}
		return fmt.Sprintf("%.12s(%s)", v.Elem().Type(), dump(v.Elem()))
	case reflect.Slice, reflect.Array:
		for _, item := range v.Seq2() {
			parts = append(parts, dump(item))
		}
	case reflect.Struct:
		for i := range held.NumField() {
			parts = append(parts, dump(reachable(held.Field(i))))
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			parts = append(parts, dump(key)+"="+dump(value))
		}
		slices.Sort(parts)
	default:
		return fmt.Sprintf("%#v", v)
	}
	return fmt.Sprint(parts)
}

// changing sets up a state of any type. Each message emits the state and then changes it.
func changing(t reflect.Type, d *driver.Declarations) {
	state, out := &driver.State{Type: t, Name: "s"}, &driver.Output{Type: reflect.TypeFor[row](), Stream: "out"}
	d.States, d.Outputs = []*driver.State{state}, []*driver.Output{out}
	d.Inputs = []*driver.Input{{Type: out.Type, OnMessage: func(call *driver.Call, message raw.Pointer) error {
		seed := must(strconv.ParseUint(raw.As[row](message).V, 10, 64))
		*raw.As[row](message) = row{}
		value := state.Handle.Mutate(call).Value(t)
		emission := out.Handle.Begin(call)
		*raw.As[row](emission.Value) = row{V: dump(value)}
		out.Handle.Finish(call, emission)
		change(rand.New(rand.NewPCG(seed, 0)), value, seed%16 == 0)
		return nil
	}}}
}

// feed sends the messages of one key in batches of a size, and carries its state from each to the next.
func (c *companion) feed(p *plan, size int, messages []string) (outputs []string, err error) {
	var stored []byte
	for part := range slices.Chunk(messages, size) {
		b := p.batch().messages(part...)
		if stored != nil {
			b.state("s", "A", string(stored))
		}
		response := &pb.ProcessBatchResponse{}
		if err := c.call(c.t.Context(), "ProcessBatch", b.ProcessBatchRequest, response); err != nil {
			return nil, err
		}
		for _, group := range response.Data.Output {
			for _, m := range group.Messages {
				outputs = append(outputs, showRow(m.Payload))
			}
		}
		for _, state := range response.Data.InternalStates {
			stored = state.Items[0].State
		}
	}
	return outputs, nil
}

func audited(t *testing.T, code flow.Component) *companion {
	return startWith(t, server.Config{Logger: slog.New(slog.DiscardHandler), AuditState: true}, code)
}

func TestAnyStateIsRefusedOrGivesOneResultForEveryCut(t *testing.T) {
	random, verdicts := rand.New(rand.NewPCG(11, 11)), map[string]int{}
	var typ reflect.Type
	code := &driver.Registry{Computations: []driver.Computation{{ID: "c", Setup: func(_ driver.Environment, d *driver.Declarations) error {
		changing(typ, d)
		return nil
	}}}}
	tested, production := audited(t, code), start(t, code)
	for range 400 {
		typ = randomType(random, 3)
		p, messages := &plan{Spec: internalState}, make([]string, 6)
		for i := range messages {
			messages[i] = fmt.Sprint("A=", random.Uint32())
		}
		whole, err := tested.feed(p, len(messages), messages)
		switch {
		case err != nil && strings.Contains(err.Error(), "cannot start"):
			verdicts["refused"]++
			continue
		case err != nil:
			if verdicts["failed"]++; !strings.Contains(err.Error(), `state "s"`) {
				t.Errorf("%v: %v", typ, err)
			}
			continue
		}
		verdicts["same"]++
		for size := range len(messages) {
			if cut, err := production.feed(p, size+1, messages); !slices.Equal(cut, whole) {
				t.Fatalf("%v in batches of %d: %v\n%q\nin one batch:\n%q", typ, size+1, err, cut, whole)
			}
		}
	}
	if verdicts["refused"] < 40 || verdicts["failed"] < 10 || verdicts["same"] < 150 {
		t.Errorf("the types are too much alike: %v", verdicts)
	}
}

//go:build soak

package server_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	pb "github.com/flowgo/flowgo/proto/companionpb"
)

// capped is the command that runs this binary with 256 MiB of data and 10 s of CPU at most.
func capped(args ...string) []string {
	return append([]string{"/bin/sh", "-c", `ulimit -d 262144 && ulimit -t 10 && exec "$@"`, "sh", must(os.Executable())}, args...)
}

// absurdString is binary YSON that announces a string of 2 GiB.
var absurdString = string(binary.AppendVarint([]byte{1}, math.MaxInt32))

func TestSoakRequestsPastALimitAreRefusedUnderAMemoryCap(t *testing.T) {
	port, monitoring := freePort(t), freePort(t)
	child, worker := serve(t, port, monitoring, nil, capped()...)
	worker.load(version{})
	deep := strings.Repeat("[", 4<<20)
	type request = pb.ProcessBatchRequest
	sent := func(change func(*request)) func() string {
		return func() string {
			r := batch("a")
			change(r)
			return worker.send(t.Context(), r)
		}
	}
	withState := func(value string) func() string {
		return sent(func(r *request) {
			r.InternalStates = []*pb.State{{Name: new("s"), Items: []*pb.StateItem{{Key: r.Messages[0].Key, Erase: new(false), State: []byte(value)}}}}
		})
	}
	withRow := func(row []byte) func() string { return sent(func(r *request) { r.Messages[0].Message.Payload = row }) }
	initWith := func(argument string) func() string {
		return func() string { return worker.execute("other", pb.ResourceCommand_RESOURCE_COMMAND_INIT, argument) }
	}
	posted := func(body []byte) func() string {
		return func() string {
			_, text := post(t, port, "ProcessBatch", body)
			return text
		}
	}
	absurdField := protowire.AppendVarint([]byte{6<<3 | 2}, 1<<40)

	for _, c := range []struct {
		name string
		send func() string
		want string
	}{
		{"deep spec", sent(func(r *request) { r.JobInfo.Spec = []byte(deep) }), "255"},
		{"deep dynamic spec", sent(func(r *request) { r.JobInfo.DynamicSpec = []byte(strings.Repeat("<a=", 1<<20)) }), "255"},
		{"deep schema", sent(func(r *request) {
			r.JobInfo.Streams[0].Schema = []byte("[{name=k;type_v3=" + strings.Repeat("{type_name=list;item=", 1<<18))
		}), "255"},
		{"deep state", withState(deep), "255"},
		{"deep resource spec", initWith("{spec=" + deep), "255"},
		{"string of 2 GiB announced in a spec", sent(func(r *request) { r.JobInfo.Spec = []byte(absurdString) }), "spec"},
		{"string of 2 GiB announced in a state", withState("[" + absurdString), `state "s"`},
		{"string of 2 GiB announced in a resource spec", initWith("{spec=" + absurdString), "bad init argument"},
		{"row that announces 4 billion cells", withRow(binary.AppendUvarint([]byte{0}, math.MaxUint32)), "row"},
		{"cell that announces 4 GiB", withRow(binary.AppendUvarint([]byte{0, 1, 0, 0x10}, math.MaxUint32)), "row"},
		{"long column name", sent(func(r *request) {
			r.JobInfo.Streams[0].Schema = []byte("[{type=string;name=" + strings.Repeat("n", 1<<20) + "}]")
		}), "256"},
		{"output past 16 MiB", sent(func(r *request) { r.Messages = batch("inflate").Messages }), "16 MiB"},
		{"a billion concurrent keys", sent(func(r *request) { r.JobInfo.DynamicSpec = []byte("{parameters={concurrency=1000000000}}") }), "10000"},
		{"protobuf field that announces 1 TiB", posted(frame(uint32(len(absurdField)), absurdField)), "not well-formed"},
		{"request that announces 2 GiB", posted(frame(math.MaxInt32, []byte("little"))), "EOF"},
		{"request past 2 GiB", posted(frame(math.MaxUint32, []byte("little"))), "larger than max"},
	} {
		start := time.Now()
		got := c.send()
		if !strings.Contains(got, c.want) || strings.Contains(got, "panic") || len(got) > 5000 {
			t.Errorf("%s: want a short refusal with %q, got %d bytes: %.300s", c.name, c.want, len(got), got)
		}
		t.Logf("%-45s %4d ms  %.160s", c.name, time.Since(start).Milliseconds(), strings.TrimPrefix(got, "rpc error: code = Internal desc = "))
	}
	worker.expect(batch("a"), "STATUS_OK 1")
	t.Log("afterwards:", usageAt(monitoring))

	if runtime.GOOS == "linux" { // the cap is real there: a batch that needs more ends the process
		worker.send(t.Context(), hugeBatch())
		child.exits(t, 2)
	}
}

func TestSoakConfigsPastALimitAreRefusedUnderAMemoryCap(t *testing.T) {
	dir := t.TempDir()
	huge, deep := filepath.Join(dir, "huge.yson"), filepath.Join(dir, "deep.yson")
	if err := errors.Join(os.WriteFile(huge, nil, 0o600), os.Truncate(huge, 1<<36), os.WriteFile(deep, []byte(strings.Repeat("{a=", 1<<20)), 0o600)); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		env, command []string
		want         string
	}{
		{workerEnv("{a=%s", strings.Repeat("[", 100_000)), capped(), "255"},
		{nil, capped("--check", "--config", deep), "255"},
		{nil, capped("--check", "--config", huge), "16 MiB"},
	} {
		start, child := time.Now(), spawn(t, c.env, c.command...)
		child.exits(t, 1)
		got := fmt.Sprint(&child.events, &child.log)
		if t.Logf("%4d ms  %.300s", time.Since(start).Milliseconds(), strings.TrimSpace(got)); !strings.Contains(got, c.want) {
			t.Errorf("want a refusal with %q", c.want)
		}
	}
}

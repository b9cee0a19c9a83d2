package capture

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/flow-core/yson"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

// fixture is never written again: it stands for the files that users keep in their tests.
const fixture = "../../capture/testdata/v1.capture"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func sealed(body []byte) []byte {
	data := append([]byte("flowgo capture 1\n"), body...)
	sum := sha256.Sum256(data)
	return append(data, sum[:]...)
}

func TestVersion1StaysReadable(t *testing.T) {
	b, request := must(Read(fixture)), &pb.ProcessBatchRequest{}
	if err := proto.Unmarshal(b.Request, request); err != nil {
		t.Fatal(err)
	}
	database, prices := b.Resources[0], b.Resources[1]
	got := []any{
		b.Time.IsZero(), strings.HasSuffix(b.Error, `no price for "caviar"`),
		b.Computation.ID, b.Computation.Uses, b.Computation.Spec.Get("output_stream_ids").Items[0].Text,
		len(b.Streams), slices.ContainsFunc(b.Streams, func(s Stream) bool {
			return s.ID == request.Messages[0].Message.GetStreamSpecId() && s.Name == "orders"
		}),
		database.ID, database.Masked, prices.Uses, prices.DynamicSpec.Get("parameters", "prices", "tea").Int,
		len(request.Messages), request.ExternalStates[0].GetName(), request.JobInfo == nil,
	}
	want := []any{
		false, true,
		"bill", map[string]string{"prices": "prices"}, "bills",
		2, true,
		"database", [][]string{{"spec", "parameters", "password"}}, map[string]string{"database": "database"}, int64(3),
		2, "/account", true,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestUnknownKeysAreIgnored(t *testing.T) {
	if _, err := decode(sealed([]byte(`{later=1;computation={spec={};dynamic_spec={};later=2}}`))); err != nil {
		t.Error(err)
	}
}

func TestEveryCutAndEveryChangedByteIsRefused(t *testing.T) {
	data := must(os.ReadFile(fixture))
	for i := range data {
		changed := bytes.Clone(data)
		changed[i] ^= 1
		for _, bad := range [][]byte{data[:i], changed} {
			if _, err := decode(bad); err == nil || i > len(magic)+1 && !strings.Contains(err.Error(), "damaged") {
				t.Fatalf("at byte %d: %v", i, err)
			}
		}
	}
}

func TestRefusalsNameTheFileAndTheCause(t *testing.T) {
	const specs = "spec={};dynamic_spec={}"
	for want, data := range map[string][]byte{
		"not a captured batch":                             []byte("{spec={}}"),
		"format version 2, and this release reads up to 1": []byte("flowgo capture 2\nanything"),
		"as a binary file":                                 bytes.ReplaceAll(must(os.ReadFile(fixture)), []byte("\n"), []byte("\r\n")),
		"lacks a spec":                                     sealed([]byte("{}")),
		"is listed twice":                                  sealed([]byte("{resources=[{id=a;" + specs + "};{id=a;" + specs + "}]}")),
		"not listed before it":                             sealed([]byte("{resources=[{id=a;uses={self=a};" + specs + "}]}")),
		"no parameter at the masked":                       sealed([]byte("{computation={masked=[[spec;parameters;x]];" + specs + "}}")),
	} {
		path := filepath.Join(t.TempDir(), "a.capture")
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(path); err == nil || !strings.HasPrefix(err.Error(), path) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got: %v", want, err)
		}
	}
}

func TestOversizedFileIsRefused(t *testing.T) {
	data := make([]byte, MaxSize+1)
	copy(data, sealed(nil))
	if _, err := decode(data); !errors.Is(err, ErrTooLarge) {
		t.Error(err)
	}
}

// FuzzDecode also tries each input as a body with a right checksum, which mutation would never find.
func FuzzDecode(f *testing.F) {
	data := must(os.ReadFile(fixture))
	f.Add(data)
	f.Add(data[len(magic)+2 : len(data)-sha256.Size])
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, data := range [][]byte{data, sealed(data)} {
			first, err := decode(data)
			if err != nil {
				continue
			}
			encoded, err := first.Encode()
			if err != nil {
				continue // a time that YSON can read but not write
			}
			second := must(decode(encoded))
			if !bytes.Equal(first.Request, second.Request) || !slices.EqualFunc(first.Units(), second.Units(), sameSpecs) {
				t.Fatalf("%s changes when it is written and read", must(yson.Marshal(first)))
			}
		}
	})
}

func sameSpecs(a, b *Unit) bool { return a.ID == b.ID && a.Tree().Equal(b.Tree()) }

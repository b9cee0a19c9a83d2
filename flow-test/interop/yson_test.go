//go:build interop

package interop_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-core/yson"
)

const documentCount = 3000

var formats = map[string]yson.Format{"text": yson.FormatText, "pretty": yson.FormatPretty, "binary": yson.FormatBinary}

func TestInteropTheyReadOurYSON(t *testing.T) {
	values, trees := generate(1)
	for name, format := range formats {
		t.Run(name, func(t *testing.T) {
			documents := marshalAll(t, values, format)
			for i, got := range askPeer[*tree](t, documents, "read") {
				if got == nil || !got.equal(trees[i]) {
					t.Fatalf("they read %q as %+v, want %+v", documents[i], got, trees[i])
				}
			}
		})
	}
}

func TestInteropWeReadTheirYSON(t *testing.T) {
	_, trees := generate(2)
	for name := range formats {
		t.Run(name, func(t *testing.T) {
			for i, document := range askPeer[[]byte](t, trees, "write", name) {
				var value any
				if err := yson.Unmarshal(document, &value); err != nil || !treeOf(value).equal(trees[i]) {
					t.Fatalf("Unmarshal(%q) gives %+v, %v, want %+v", document, treeOf(value), err, trees[i])
				}
				if node, err := yson.Parse(document); err != nil || !treeOf(valueOf(node)).equal(trees[i]) {
					t.Fatalf("Parse(%q) gives %v, %v, want %+v", document, node, err, trees[i])
				}
			}
		})
	}
}

// Equal bytes matter for payload hashes, and for telling that a state has not changed. Our pretty form is
// for people and differs: it leaves plain keys unquoted and UTF-8 unescaped.
func TestInteropYSONBytesAreEqual(t *testing.T) {
	values, trees := generate(3)
	for _, name := range []string{"text", "binary"} {
		t.Run(name, func(t *testing.T) {
			ours := marshalAll(t, values, formats[name])
			for i, theirs := range askPeer[[]byte](t, trees, "write", name) {
				if !bytes.Equal(ours[i], theirs) {
					t.Fatalf("we write\n%q, they write\n%q", ours[i], theirs)
				}
			}
		})
	}
}

func TestInteropDamagedYSON(t *testing.T) {
	values, _ := generate(4)
	g := newGenerator(5)
	for name, format := range formats {
		documents := marshalAll(t, values, format)
		for i := range documents {
			documents[i] = g.damage(documents[i])
		}
		t.Run(name, func(t *testing.T) {
			refused := 0
			for i, theirs := range askPeer[*tree](t, documents, "read") {
				var value any
				switch err := yson.Unmarshal(documents[i], &value); {
				case err != nil && theirs == nil:
					refused++
				case err != nil && theyDropData(documents[i], err):
				case err != nil || theirs == nil || !theirs.equal(treeOf(value)):
					t.Errorf("%q: we read %v, %v; they read %v", documents[i], treeOf(value), err, theirs)
				}
			}
			if refused < len(documents)/10 || refused > len(documents)*9/10 {
				t.Errorf("%d of %d documents are refused, so one outcome is hardly tested", refused, len(documents))
			}
		})
	}
}

// theyDropData tells whether we refuse a document for one of the two faults that the bindings pass over:
// more data after a NUL byte that follows the node, and a varint that is too wide for its type.
func theyDropData(document []byte, err error) bool {
	var syntax *yson.SyntaxError
	if !errors.As(err, &syntax) {
		return false
	}
	before := bytes.TrimRight(document[:syntax.Pos.Offset], " \t\n\v\f\r")
	return bytes.HasSuffix(before, []byte{0}) && yson.Valid(before) == nil ||
		strings.Contains(err.Error(), "a binary number does not fit in 64 bits") ||
		strings.Contains(err.Error(), "the length of a binary string is out of range")
}

func generate(seed uint64) (values []any, trees []tree) {
	g := newGenerator(seed)
	for range documentCount {
		value := g.value(g.IntN(5))
		values, trees = append(values, value), append(trees, treeOf(value))
	}
	return values, trees
}

func marshalAll(t *testing.T, values []any, format yson.Format) (documents [][]byte) {
	for _, value := range values {
		documents = append(documents, must(yson.MarshalFormat(value, format))(t))
	}
	return documents
}

// askPeer has yson_peer.py answer each question.
func askPeer[Answer, Question any](t *testing.T, questions []Question, args ...string) (answers []Answer) {
	t.Helper()
	check(t, json.Unmarshal(output(t, python(t, "yson_peer.py", args...), must(json.Marshal(questions))(t)), &answers))
	if len(answers) != len(questions) {
		t.Fatalf("%d answers to %d questions", len(answers), len(questions))
	}
	return answers
}

package spec

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
)

// MaxSize is the size of the largest config that [Load] and [Parse] accept, in bytes.
const MaxSize = 16 << 20

// Load reads the config in some files, each of which overlays those before it. No file gives an empty config. See [Parse].
func Load(paths ...string) (*Config, error) {
	if len(paths) == 0 {
		return FromNode("", &yson.Node{Kind: yson.KindMap}), nil
	}
	var root *yson.Node
	for _, path := range paths {
		tree, err := LoadTree(path)
		switch {
		case err != nil:
			return nil, err
		case len(paths) > 1 && tree.Kind != yson.KindMap:
			return nil, finding.New(path, tree.Pos, finding.Error, "a config must be a map, in braces")
		case root == nil:
			root = tree
		default:
			Relocate(tree, func(pos yson.Position) yson.Position {
				pos.File = path
				return pos
			})
			Overlay(root, tree)
		}
	}
	return FromNode(paths[0], root), nil
}

// LoadTree reads a file as [Load] does, whatever it holds.
func LoadTree(path string) (*yson.Node, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err != nil {
		return nil, err
	}
	return ParseTree(path, data)
}

// Parse reads a config in text or binary YSON. Text may start with a byte-order mark, and is then UTF-8 or UTF-16.
// The name is used in findings. Parse fails only for data that is too large or, with a [finding.Finding], not YSON.
func Parse(name string, data []byte) (*Config, error) {
	root, err := ParseTree(name, data)
	if err != nil {
		return nil, err
	}
	return FromNode(name, root), nil
}

// ParseTree is [LoadTree] for data that has been read.
func ParseTree(name string, data []byte) (*yson.Node, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("%s: a config may be at most %d MiB", name, MaxSize>>20)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	root, err := yson.Parse(data)
	if syntax, ok := errors.AsType[*yson.SyntaxError](err); ok {
		return nil, finding.New(name, syntax.Pos, finding.Error, syntax.Message)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return root, nil
}

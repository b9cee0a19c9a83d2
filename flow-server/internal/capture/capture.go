// Package capture is the file format in which a companion saves a failing batch.
//
// A file is the line "flowgo capture 1", a [Batch] as binary YSON, and the SHA-256 of both. Every
// later release reads the files of this one. Keys may be added within a version.
package capture

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
)

const (
	// MaxSize is the size of the largest file, in bytes.
	MaxSize = 64 << 20

	// SafeHTTPKey is the key of a companion's config that a replay sets to true. The shared HTTP
	// clients then refuse every method that may change something, such as POST.
	SafeHTTPKey = "flowgo_safe_http"

	magic   = "flowgo capture "
	version = 1
)

// ErrTooLarge is the error for a batch or a file past [MaxSize].
var ErrTooLarge = fmt.Errorf("a capture takes at most %d MiB", MaxSize>>20)

// Batch is a batch that failed, with all that is needed to run it again.
type Batch struct {
	// Time and Error say when and how it failed.
	Time  time.Time `yson:"time"`
	Error string    `yson:"error"`
	// Computation and Streams describe its job.
	Computation Unit     `yson:"computation"`
	Streams     []Stream `yson:"streams"`
	// Resources are those of the job and all that they depend on. Each follows its dependencies.
	Resources []Unit `yson:"resources"`
	// Request is the worker's ProcessBatch request less its job_info: inputs, state and watermarks.
	Request []byte `yson:"request"`
}

// Unit is a computation or a resource.
type Unit struct {
	ID          string     `yson:"id"`
	Spec        *yson.Node `yson:"spec"`
	DynamicSpec *yson.Node `yson:"dynamic_spec"`
	// Uses has the ids of its resources, by alias.
	Uses map[string]string `yson:"uses"`
	// Masked has the path, from "spec" or "dynamic_spec", of each value in which a secret is masked.
	Masked [][]string `yson:"masked"`
	// Revision is a resource's, or nil.
	Revision *yson.Node `yson:"revision,omitempty"`
}

// Stream is a stream of the job, with the number that messages know it by.
type Stream struct {
	Name   string `yson:"name"`
	ID     int64  `yson:"id"`
	Schema []byte `yson:"schema"`
}

// Units returns the computation and then the resources.
func (b *Batch) Units() []*Unit {
	units := []*Unit{&b.Computation}
	for i := range b.Resources {
		units = append(units, &b.Resources[i])
	}
	return units
}

// Encode returns the content of a file.
func (b *Batch) Encode() ([]byte, error) {
	body, err := yson.MarshalFormat(b, yson.FormatBinary)
	if err != nil {
		return nil, err
	}
	data := append(fmt.Appendf(nil, "%s%d\n", magic, version), body...)
	sum := sha256.Sum256(data)
	data = append(data, sum[:]...)
	if len(data) > MaxSize {
		return nil, ErrTooLarge
	}
	return data, nil
}

// Read opens a file. It refuses one that is damaged, or that a later version of the format wrote.
func Read(path string) (*Batch, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err != nil {
		return nil, err
	}
	batch, err := decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return batch, nil
}

func decode(data []byte) (*Batch, error) {
	rest, isCapture := bytes.CutPrefix(data, []byte(magic))
	number, rest, _ := bytes.Cut(rest, []byte("\n"))
	written, err := strconv.ParseUint(string(number), 10, 32)
	end := len(data) - sha256.Size
	switch {
	case !isCapture:
		return nil, fmt.Errorf("not a captured batch: it does not start with %q", magic)
	case written > version && err == nil:
		return nil, fmt.Errorf("the capture has format version %d, and this release reads up to %d; upgrade flowgo", written, version)
	case len(data) > MaxSize:
		return nil, ErrTooLarge
	case written != version || len(rest) < sha256.Size || sha256.Sum256(data[:end]) != [sha256.Size]byte(data[end:]):
		return nil, errors.New("the capture is damaged: it was cut short or changed; copy it again, as a binary file")
	}
	batch := &Batch{}
	err = yson.Unmarshal(rest[:len(rest)-sha256.Size], batch)
	if err == nil {
		err = batch.check()
	}
	if err != nil {
		return nil, fmt.Errorf("the capture is damaged: %w", err)
	}
	return batch, nil
}

func (b *Batch) check() error {
	listed := map[string]bool{}
	for _, resource := range b.Resources {
		if listed[resource.ID] {
			return fmt.Errorf("resource %.100q is listed twice", resource.ID)
		}
		if err := resource.check(listed); err != nil {
			return err
		}
		listed[resource.ID] = true
	}
	return b.Computation.check(listed)
}

func (u *Unit) check(listed map[string]bool) error {
	for _, spec := range []*yson.Node{u.Spec, u.DynamicSpec} {
		if spec == nil || spec.Kind != yson.KindMap {
			return fmt.Errorf("%.100q lacks a spec", u.ID)
		}
	}
	for _, id := range u.Uses {
		if !listed[id] {
			return fmt.Errorf("%.100q uses the resource %.100q, which is not listed before it", u.ID, id)
		}
	}
	for _, path := range u.Masked {
		if len(path) == 0 || u.Tree().Get(path...) == nil {
			return fmt.Errorf("%.100q has no parameter at the masked path %.100q", u.ID, path)
		}
	}
	return nil
}

// Tree returns a map of "spec" and "dynamic_spec", which shares its values with the unit.
func (u *Unit) Tree() *yson.Node {
	return &yson.Node{Kind: yson.KindMap, Pairs: []yson.Pair{{Key: "spec", Value: u.Spec}, {Key: "dynamic_spec", Value: u.DynamicSpec}}}
}

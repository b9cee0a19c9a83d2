package input

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const gzipMagic = "\x1f\x8b"

// Decode turns a file with a byte-order mark into UTF-8, and passes any other on byte for byte.
func Decode(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

// decode unpacks a file's bytes, and turns them into UTF-8 if their encoding is known.
func (f *File) decode(r io.Reader) io.Reader {
	if f.gzipped {
		r = &gzipReader{source: r}
	}
	if encoding, err := htmlindex.Get(f.Format.Encoding); err == nil {
		return transform.NewReader(r, unicode.BOMOverride(encoding.NewDecoder()))
	}
	return Decode(r)
}

// gzipReader is gzip.Reader with errors that say what was being read.
type gzipReader struct {
	source   io.Reader
	unpacked *gzip.Reader
}

func (g *gzipReader) Read(dst []byte) (n int, err error) {
	if g.unpacked == nil {
		g.unpacked, err = gzip.NewReader(g.source)
	}
	if err == nil {
		n, err = g.unpacked.Read(dst)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("cannot unpack the gzip: %w", err)
	}
	return n, err
}

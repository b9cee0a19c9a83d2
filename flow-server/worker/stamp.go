package worker

import (
	"bytes"
	"fmt"
	"math/bits"
	"strconv"

	"github.com/dgryski/go-farm"

	"github.com/flowgo/flowgo/flow-server/internal/client"
	"github.com/flowgo/flowgo/flow-server/worker/internal/response"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

// stampFresh gives a transform's output the next id of the epoch.
func (d *deriver) stampFresh(m *message) {
	start := len(d.ids)
	d.ids = appendLex(appendID(d.ids, d.origin, m.stream), uint64(len(d.outputs)-1-d.firstOutput))
	m.id = d.ids[start:]
}

// stampSwift derives an output's id and times from its parents, so that a replay gives the same.
func (d *deriver) stampSwift(m *message, l *lineage, index int, idSuffix response.Suffix) error {
	first := d.inputs[l.kept[0]]
	origin, count := first.id, &d.counts[l.kept[0]*len(d.c.outputs)+index]
	m.align = first.align
	if d.job.source == nil {
		m.system = first.system
	}
	if len(l.kept) > 1 {
		if !d.c.spec.RelaxedBatching || d.job.source != nil {
			return client.Rejected("an output for stream %q has %d parents, and a swift computation allows exactly one "+
				"(a swift map more, with allow_batching_with_relaxed_guarantees)", m.stream.name, len(l.kept))
		}
		l.merge(d.inputs)
		m.system, m.align = l.system, l.align
		origin, count, d.idsMayRepeat = l.origin, &d.groupCounts[index], true
	}
	start := len(d.ids)
	d.ids = appendID(d.ids, origin, m.stream)
	switch idSuffix.Mode {
	case pb.SuffixMode_SUFFIX_MODE_SEQUENCE_NUMBER:
		d.ids = appendLex(d.ids, uint64(*count))
	case pb.SuffixMode_SUFFIX_MODE_PAYLOAD_HASH:
		d.ids, d.idsMayRepeat = appendDigest(d.ids, m.payload), true
	case pb.SuffixMode_SUFFIX_MODE_USER_DEFINED:
		if len(idSuffix.Text) == 0 {
			return client.Rejected("an output for stream %q has an empty user-defined id suffix", m.stream.name)
		}
		d.ids, d.idsMayRepeat = appendSuffix(d.ids, idSuffix.Text), true
	}
	*count++
	m.originSize = int32(len(origin))
	m.id = d.ids[start:]
	if m.stream.orderedSink == "" || m.hidden {
		return nil
	}
	return d.checkRise(m, count, idSuffix.Mode == pb.SuffixMode_SUFFIX_MODE_PAYLOAD_HASH)
}

// suffixed is the id of a swift output, and whether its suffix is a hash.
type suffixed struct {
	id     []byte
	hashed bool
}

// checkRise holds the outputs of one source row to rising ids; those of different rows always rise.
// A hash rises only by luck, so it must be the row's only output.
func (d *deriver) checkRise(m *message, count *uint32, hashed bool) error {
	if d.latest == nil {
		d.latest = map[*uint32]suffixed{}
	}
	before, found := d.latest[count]
	d.latest[count] = suffixed{m.id, hashed}
	if !found || !hashed && !before.hashed && bytes.Compare(before.id, m.id) < 0 {
		return nil
	}
	return client.Rejected("the asynchronous sink %q needs rising message ids, but the output %s of one source row follows %s. "+
		"Emit a row's outputs in the order of their suffixes and with no payload hashes, or use a synchronous sink", m.stream.orderedSink, m.id, before.id)
}

// appendSuffix spells a user's suffix so that ids sort as their suffixes do. The space at its end keeps it from equalling a position or a hash.
func appendSuffix(dst, suffix []byte) []byte {
	for _, c := range suffix {
		switch {
		case c <= '!':
			dst = append(dst, '!', c+62)
		case c < '}':
			dst = append(dst, c)
		case c < 0xd8:
			dst = append(dst, '}', c-91)
		default:
			dst = append(dst, '~', c-182)
		}
	}
	return append(dst, ' ')
}

func appendDigest(dst, data []byte) []byte {
	low, high := farm.Fingerprint128(data)
	return fmt.Appendf(dst, "%016x%016x", high, low)
}

// appendLex appends a number so that the texts sort as the numbers do.
func appendLex(dst []byte, n uint64) []byte {
	const hex = "0123456789abcdef"
	last := max(0, bits.Len64(n)-1) / 4
	dst = append(dst, hex[last])
	for shift := 4 * last; shift >= 0; shift -= 4 {
		dst = append(dst, hex[n>>shift&15])
	}
	return dst
}

// appendID appends a message id up to and including the colon before its suffix.
func appendID(dst, origin []byte, s *stream) []byte {
	return append(append(append(append(dst, origin...), '-'), s.local...), ':')
}

const (
	// Sequence numbers and stream ids fill most of 64 bits on a cluster.
	firstSeq    = 0x19dd_2160 << 32
	firstSpecID = 0x19dd_2150 << 32
	// seqStep leaves a number for every piece that chaos cuts a batch into.
	seqStep = 16
)

func (w *Worker) nextSeq() uint64 {
	w.seq += seqStep
	return w.seq
}

func seqText(seq uint64) []byte { return strconv.AppendUint(nil, seq, 16) }

package operator

import (
	"errors"
	"slices"
	"sort"
)

// A busy key has many thousands of grains in its span. Merging them all for each row would take
// quadratic time, and so would decoding them all for each batch. So they lie in blocks, each with its
// total. A span merges the totals of the blocks that it covers, and the grains of the two that it cuts.
// Only blocks that were cut or added to lately are open. The others are packed into bytes.

const (
	// blockSize is how many grains a block may have before it is split.
	blockSize = 128
	// maxOpenBlocks is how many may be open before all are packed.
	maxOpenBlocks = 4
	// blockHead is about what a packed block takes besides its grains, if its total is a number.
	blockHead = 64
)

// block has one grain or more: either in Grains, or in Packed as their binary YSON, where each time
// is given by its distance from the one before. Its times count grains since 1970.
type block[A any] struct {
	First int64 `yson:"first"`
	Last  int64 `yson:"last"`
	// Total is nil for a key's first block, whose grains expire one by one.
	Total  *A         `yson:"total,omitempty"`
	Grains *grains[A] `yson:"grains,omitempty"`
	Packed []byte     `yson:"packed,omitempty"`
}

// grains are in order of time. A list for each part takes a quarter of the bytes of a list of structs.
type grains[A any] struct {
	Times  []int64 `yson:"times"`
	Values []A     `yson:"values"`
}

// after returns the place of the first grain that is later than a time.
func (g *grains[A]) after(at int64) int { return firstFrom(g.Times, at+1) }

func (g *grains[A]) slice(from, to int) *grains[A] {
	return &grains[A]{g.Times[from:to:to], g.Values[from:to:to]}
}

// blockList is the blocks of a key, in order of time.
type blockList[A any] struct {
	Blocks []block[A] `yson:"blocks"`
	// Size is the number of bytes in all packed blocks.
	Size int `yson:"size,omitempty"`
	// Covered lasts for a batch. Most rows cover the same blocks as the row before them.
	Covered *coveredBlocks[A] `yson:"-"`
}

// coveredBlocks is the total of the blocks from one time to another.
type coveredBlocks[A any] struct {
	first, last int64
	total       A
}

// after returns the place of the first block with a grain that is later than a time.
func (l *blockList[A]) after(at int64) int {
	return sort.Search(len(l.Blocks), func(i int) bool { return l.Blocks[i].Last > at })
}

// blockKeeper works on the blocks of a key.
type blockKeeper[A any] struct {
	merge func(into *A, part A)
	codec codec[grains[A]]
}

var errUnevenGrains = errors.New("a stored block does not have one value for each of its times")

// open gives a block its Grains. It may pack any other.
func (k blockKeeper[A]) open(l *blockList[A], b *block[A]) error {
	if b.Grains != nil {
		return nil
	}
	if err := k.packSome(l); err != nil {
		return err
	}
	g, err := k.codec.decode(b.Packed)
	if err != nil {
		return err
	}
	if len(g.Times) == 0 || len(g.Times) != len(g.Values) {
		return errUnevenGrains
	}
	for i := 1; i < len(g.Times); i++ {
		g.Times[i] += g.Times[i-1]
	}
	l.Size -= len(b.Packed)
	b.Grains, b.Packed = &g, nil
	return nil
}

// packSome packs all blocks, if too many are open.
func (k blockKeeper[A]) packSome(l *blockList[A]) (err error) {
	var open []*block[A]
	for i := range l.Blocks {
		if l.Blocks[i].Grains != nil {
			open = append(open, &l.Blocks[i])
		}
	}
	if len(open) < maxOpenBlocks {
		return nil
	}
	for _, b := range open {
		distances := slices.Clone(b.Grains.Times)
		for i := 1; i < len(distances); i++ {
			distances[i] -= b.Grains.Times[i-1]
		}
		b.Packed, err = k.codec.marshal(grains[A]{distances, b.Grains.Values})
		if err != nil {
			return err
		}
		l.Size += len(b.Packed)
		b.Grains = nil
	}
	return nil
}

// dropUpTo removes the grains up to and including a time.
func (k blockKeeper[A]) dropUpTo(l *blockList[A], at int64) error {
	for len(l.Blocks) > 0 && l.Blocks[0].Last <= at {
		l.Size -= len(l.Blocks[0].Packed)
		l.Blocks = l.Blocks[1:]
	}
	if len(l.Blocks) == 0 {
		return nil
	}
	b := &l.Blocks[0]
	b.Total = nil
	if b.First > at {
		return nil
	}
	if err := k.open(l, b); err != nil {
		return err
	}
	b.Grains = b.Grains.slice(b.Grains.after(at), len(b.Grains.Times))
	b.First = b.Grains.Times[0]
	return nil
}

func (k blockKeeper[A]) add(l *blockList[A], at int64, part A) error {
	if len(l.Blocks) == 0 {
		l.Blocks = []block[A]{{First: at, Grains: new(grains[A])}}
	}
	if size := l.Size + blockHead*len(l.Blocks); size > maxPacked {
		return errFull(size)
	}
	i := min(l.after(at-1), len(l.Blocks)-1)
	b := &l.Blocks[i]
	if err := k.open(l, b); err != nil {
		return err
	}
	if l.Covered != nil && b.Last <= l.Covered.last {
		l.Covered = nil
	}
	g := b.Grains
	place, found := slices.BinarySearch(g.Times, at)
	if !found {
		g.Times, g.Values = slices.Insert(g.Times, place, at), slices.Insert(g.Values, place, *new(A))
	}
	k.merge(&g.Values[place], part)
	if b.Total != nil {
		k.merge(b.Total, part)
	}
	b.First, b.Last = min(b.First, at), max(b.Last, at)
	if len(g.Times) <= blockSize {
		return nil
	}
	return k.split(l, i)
}

// split halves a block. Most rows come nearly in order, so the last block keeps only a few grains and leaves a fuller one.
func (k blockKeeper[A]) split(l *blockList[A], i int) error {
	g := l.Blocks[i].Grains
	cut := len(g.Times) / 2
	if i == len(l.Blocks)-1 {
		cut = len(g.Times) * 7 / 8
	}
	l.Blocks = slices.Replace(l.Blocks, i, i+1, k.newBlock(g.slice(0, cut)), k.newBlock(g.slice(cut, len(g.Times))))
	l.Blocks[0].Total = nil
	return k.packSome(l)
}

func (k blockKeeper[A]) newBlock(g *grains[A]) block[A] {
	b := block[A]{First: g.Times[0], Last: g.Times[len(g.Times)-1], Total: new(A), Grains: g}
	k.mergeAll(b.Total, g.Values)
	return b
}

func (k blockKeeper[A]) mergeAll(into *A, values []A) {
	for i := range values {
		k.merge(into, values[i])
	}
}

// total merges the grains after one time, up to and including another. Both the blocks at its ends
// are left out of the covered ones, since rows keep changing those.
func (k blockKeeper[A]) total(l *blockList[A], after, upTo int64) (total A, err error) {
	first, last := l.after(after), l.after(upTo-1)
	if err := k.mergeBlock(&total, l, first, after, upTo); err != nil || first == last {
		return total, err
	}
	if first+1 < last {
		k.merge(&total, k.covered(l, l.Blocks[first+1:last]))
	}
	err = k.mergeBlock(&total, l, last, after, upTo)
	return total, err
}

// covered returns the total of some blocks, none of which is the first.
func (k blockKeeper[A]) covered(l *blockList[A], blocks []block[A]) A {
	first, last := blocks[0].First, blocks[len(blocks)-1].Last
	if l.Covered == nil || l.Covered.first != first || l.Covered.last != last {
		l.Covered = &coveredBlocks[A]{first: first, last: last}
		for i := range blocks {
			k.merge(&l.Covered.total, *blocks[i].Total)
		}
	}
	return l.Covered.total
}

// mergeBlock merges the grains of the i-th block that lie after one time, up to and including another.
func (k blockKeeper[A]) mergeBlock(into *A, l *blockList[A], i int, after, upTo int64) error {
	b := &l.Blocks[i]
	if b.Total != nil && b.First > after && b.Last <= upTo {
		k.merge(into, *b.Total)
		return nil
	}
	if err := k.open(l, b); err != nil {
		return err
	}
	k.mergeAll(into, b.Grains.Values[b.Grains.after(after):b.Grains.after(upTo)])
	return nil
}

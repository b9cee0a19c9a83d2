package operator

import (
	"slices"
	"sort"
)

// A busy key has many thousands of grains in its span. Merging them all for each row would take
// quadratic time, and so would decoding them all for each batch. So they lie in blocks, each with its
// total. A span merges the totals of the blocks that it covers, and the grains of the two that it cuts.
// Only blocks that were cut or added to lately are open. The others are packed into bytes.

const (
	// blockSize is how many grains a block may have before it is halved.
	blockSize = 128
	// maxOpenBlocks is how many may be open before all are packed.
	maxOpenBlocks = 8
)

// block has one grain or more, in order of time: either in Grains, or as their binary YSON in Packed.
type block[A any] struct {
	First int64 `yson:"first"`
	Last  int64 `yson:"last"`
	// Total is nil for a key's first block, whose grains expire one by one.
	Total  *A              `yson:"total,omitempty"`
	Grains []grainTotal[A] `yson:"grains,omitempty"`
	Packed []byte          `yson:"packed,omitempty"`
}

type grainTotal[A any] struct {
	At    int64 `yson:"at"`
	Value A     `yson:"value"`
}

// blockKeeper works on the blocks of a key, which are in order of time.
type blockKeeper[A any] struct {
	merge func(into *A, part A)
	codec codec[[]grainTotal[A]]
}

func blockAfter[A any](blocks []block[A], at int64) int {
	return sort.Search(len(blocks), func(i int) bool { return blocks[i].Last > at })
}

func grainAfter[A any](grains []grainTotal[A], at int64) int {
	return sort.Search(len(grains), func(i int) bool { return grains[i].At > at })
}

func packedSize[A any](blocks []block[A]) (size int) {
	for i := range blocks {
		size += len(blocks[i].Packed)
	}
	return size
}

// open gives a block its Grains. It may pack any other.
func (k blockKeeper[A]) open(blocks []block[A], b *block[A]) (err error) {
	if len(b.Packed) == 0 {
		return nil
	}
	if err := k.packSome(blocks); err != nil {
		return err
	}
	b.Grains, err = k.codec.decode(b.Packed)
	b.Packed = nil
	return err
}

// packSome packs all blocks, if too many are open.
func (k blockKeeper[A]) packSome(blocks []block[A]) (err error) {
	open := 0
	for i := range blocks {
		if len(blocks[i].Packed) == 0 {
			open++
		}
	}
	for i := 0; open >= maxOpenBlocks && i < len(blocks) && err == nil; i++ {
		if b := &blocks[i]; len(b.Packed) == 0 {
			b.Packed, err = k.codec.marshal(b.Grains)
			b.Grains = nil
		}
	}
	return err
}

// dropUpTo removes the grains up to and including a time.
func (k blockKeeper[A]) dropUpTo(blocks []block[A], at int64) ([]block[A], error) {
	blocks = blocks[blockAfter(blocks, at):]
	if len(blocks) == 0 {
		return nil, nil
	}
	b := &blocks[0]
	b.Total = nil
	if b.First > at {
		return blocks, nil
	}
	if err := k.open(blocks, b); err != nil {
		return blocks, err
	}
	b.Grains = b.Grains[grainAfter(b.Grains, at):]
	b.First = b.Grains[0].At
	return blocks, nil
}

func (k blockKeeper[A]) add(blocks []block[A], at int64, part A) ([]block[A], error) {
	if len(blocks) == 0 {
		blocks = []block[A]{{First: at}}
	}
	if size := packedSize(blocks); size > maxPacked {
		return blocks, errFull(size)
	}
	i := min(blockAfter(blocks, at-1), len(blocks)-1)
	b := &blocks[i]
	if err := k.open(blocks, b); err != nil {
		return blocks, err
	}
	g := grainAfter(b.Grains, at-1)
	if g == len(b.Grains) || b.Grains[g].At != at {
		b.Grains = slices.Insert(b.Grains, g, grainTotal[A]{At: at})
	}
	k.merge(&b.Grains[g].Value, part)
	if b.Total != nil {
		k.merge(b.Total, part)
	}
	b.First, b.Last = min(b.First, at), max(b.Last, at)
	if len(b.Grains) <= blockSize {
		return blocks, nil
	}
	return k.split(blocks, i)
}

func (k blockKeeper[A]) split(blocks []block[A], i int) ([]block[A], error) {
	grains := blocks[i].Grains
	half := len(grains) / 2
	blocks = slices.Replace(blocks, i, i+1, k.newBlock(grains[:half:half]), k.newBlock(grains[half:]))
	blocks[0].Total = nil
	return blocks, k.packSome(blocks)
}

func (k blockKeeper[A]) newBlock(grains []grainTotal[A]) block[A] {
	b := block[A]{First: grains[0].At, Last: grains[len(grains)-1].At, Total: new(A), Grains: grains}
	k.mergeGrains(b.Total, grains)
	return b
}

func (k blockKeeper[A]) mergeGrains(into *A, grains []grainTotal[A]) {
	for i := range grains {
		k.merge(into, grains[i].Value)
	}
}

// total merges the grains after one time, up to and including another.
func (k blockKeeper[A]) total(blocks []block[A], after, upTo int64) (total A, err error) {
	for i := blockAfter(blocks, after); i < len(blocks) && blocks[i].First <= upTo; i++ {
		b := &blocks[i]
		if b.Total != nil && b.First > after && b.Last <= upTo {
			k.merge(&total, *b.Total)
			continue
		}
		if err := k.open(blocks, b); err != nil {
			return total, err
		}
		k.mergeGrains(&total, b.Grains[grainAfter(b.Grains, after):grainAfter(b.Grains, upTo)])
	}
	return total, nil
}

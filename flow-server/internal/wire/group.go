package wire

import (
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/pbtag"
)

// Groups writes items of a draft. Each run of them that has the same parents becomes a group.
//
// Most groups have one parent and no lists, and lie in the draft in one piece. So the loop copies as many
// items as it can at once, and puts the rest of a group together only if there is any.
func (r *Response) Groups(request *Request, draft *Draft, items []Item) {
	for len(items) > 0 {
		parent, piece, count := items[0].Group, Span{items[0].Field.Start, items[0].Field.Start}, 0
		for ; count < len(items) && items[count].continues(parent, piece); count++ {
			piece.End = items[count].Field.End
		}
		size := piece.Len()
		hasRest := parent < 0 || count < len(items) && items[count].Group == parent
		if hasRest {
			r.rest = items[count:Run(items)]
			count += len(r.rest)
			parent = r.encodeLists(request, draft, items[:count])
			size += r.restSize()
		}
		items = items[count:]

		id := request.Inputs[parent].ID
		size += fieldSize(id.Len())
		b := appendHead(r.room(size), pbtag.BatchResultOutput, size)
		b = append(b, draft.At(piece)...)
		if hasRest {
			b = r.appendRest(b, draft)
		}
		r.wrote(appendBytes(b, pbtag.GroupParentIDs, request.Bytes(id)))
	}
}

func (r *Response) appendRest(b []byte, draft *Draft) []byte {
	for i := range r.rest {
		b = append(b, draft.At(r.rest[i].Field)...)
	}
	return append(b, r.lists...)
}

// continues reports whether the item can be copied along with a piece of a group's items.
func (it *Item) continues(group int32, piece Span) bool {
	return it.Group == group && it.Field.Start == piece.End && it.ID == driver.IDFromPosition && !it.Undistributed
}

func (r *Response) restSize() int {
	size := len(r.lists)
	for i := range r.rest {
		size += r.rest[i].Field.Len()
	}
	return size
}

// encodeLists fills r.lists with a group's flags, its suffixes, and all its parents but the last, which it returns.
func (r *Response) encodeLists(request *Request, draft *Draft, items []Item) (lastParent int32) {
	r.lists = appendOptions(r.lists[:0], items, draft)
	if items[0].Group >= 0 {
		return items[0].Group
	}
	family := draft.Families[^items[0].Group]
	for _, parent := range family[:len(family)-1] {
		r.lists = appendBytes(r.lists, pbtag.GroupParentIDs, request.Bytes(request.Inputs[parent].ID))
	}
	return family[len(family)-1]
}

// Run returns how many of the first items have the same parents.
func Run(items []Item) (n int) {
	for n < len(items) && items[n].Group == items[0].Group {
		n++
	}
	return n
}

// appendOptions encodes the two lists that must have no entry, or one for every message of a group.
func appendOptions(b []byte, items []Item, draft *Draft) []byte {
	var flags, suffixes bool
	for i := range items {
		flags = flags || items[i].Undistributed
		suffixes = suffixes || items[i].ID != driver.IDFromPosition
	}
	for i := range items {
		it := &items[i]
		for n := it.More; n >= 0 && !it.IsTimer; n-- {
			if flags {
				b = append(b, pbtag.GroupDistribute, byte(protowire.EncodeBool(!it.Undistributed)))
			}
			if suffixes {
				b = appendSuffix(b, it, draft)
			}
		}
	}
	return b
}

func appendSuffix(b []byte, it *Item, draft *Draft) []byte {
	if it.ID != driver.IDFromSuffix {
		return append(b, pbtag.GroupMessageIDSuffixes, smallFieldSize, pbtag.SuffixMode, byte(it.ID))
	}
	b = appendHead(b, pbtag.GroupMessageIDSuffixes, smallFieldSize+fieldSize(it.Name.Len()))
	b = append(b, pbtag.SuffixMode, byte(it.ID))
	return appendBytes(b, pbtag.SuffixUserDefined, draft.At(it.Name))
}

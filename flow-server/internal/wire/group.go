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
			parent = r.rest.collect(request, draft, items, count)
			count += len(r.rest.items)
			size += r.rest.size
		}
		items = items[count:]

		id := request.Inputs[parent].ID
		size += fieldSize(id.Len())
		b := appendHead(r.room(size), pbtag.BatchResultOutput, size)
		if len(draft.Gaps) == 0 {
			b = append(b, draft.At(piece)...)
		} else {
			b = r.appendDraft(b, draft, piece)
		}
		if hasRest {
			b = r.appendRest(b, request, draft)
		}
		r.wrote(appendBytes(b, pbtag.GroupParentIDs, request.Bytes(id)))
	}
}

// continues reports whether the item can be copied along with a piece of a group's items.
func (it *Item) continues(group int32, piece Span) bool {
	return it.Group == group && it.Field.Start == piece.End && it.ID == driver.IDFromPosition && !it.Undistributed
}

// remainder is the part of a group that is neither its first piece nor its last parent.
type remainder struct {
	items   []Item
	parents []int32
	lists   []byte
	size    int
}

// collect takes the group at the start of items, of which the piece has the first few. It returns the last parent.
func (m *remainder) collect(request *Request, draft *Draft, items []Item, inPiece int) int32 {
	items, last := items[:Run(items)], items[0].Group
	m.items, m.parents, m.lists = items[inPiece:], nil, appendOptions(m.lists[:0], items, draft)
	if last < 0 {
		family := draft.Families[^last]
		m.parents, last = family[:len(family)-1], family[len(family)-1]
	}
	m.size = len(m.lists)
	for i := range m.items {
		m.size += m.items[i].Field.Len()
	}
	for _, parent := range m.parents {
		m.size += fieldSize(request.Inputs[parent].ID.Len())
	}
	return last
}

func (r *Response) appendRest(b []byte, request *Request, draft *Draft) []byte {
	m := &r.rest
	for i := range m.items {
		b = r.appendDraft(b, draft, m.items[i].Field)
	}
	for _, parent := range m.parents {
		b = appendBytes(b, pbtag.GroupParentIDs, request.Bytes(request.Inputs[parent].ID))
	}
	return append(b, m.lists...)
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

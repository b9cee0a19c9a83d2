package wire

import "github.com/flowgo/flowgo/flow-core/driver"

// Groups writes items of a draft. Each run of them that has the same parents becomes a group.
func (r *Response) Groups(request *Request, draft *Draft, items []Item) {
	for len(items) > 0 {
		if items = items[r.plainGroups(request, draft.Bytes, items):]; len(items) == 0 {
			return
		}
		n := Run(items)
		if group := items[0].Group; group < 0 {
			r.group(request, draft.Families[^group], items[:n], draft)
		} else {
			r.group(request, []int32{group}, items[:n], draft)
		}
		items = items[n:]
	}
}

// Run returns how many of the first items have the same parents.
func Run(items []Item) (n int) {
	for n < len(items) && items[n].Group == items[0].Group {
		n++
	}
	return n
}

// plainGroups is group for the first groups that have one parent and no lists, lie in the draft in
// one piece, and fit the open segment. It returns how many items it wrote.
func (r *Response) plainGroups(request *Request, draft []byte, items []Item) (done int) {
	pos := 0
	for done < len(items) && items[done].Group >= 0 {
		group, start, n := items[done].Group, items[done].Field.Start, done
		end := start
		for ; n < len(items) && items[n].Group == group; n++ {
			it := &items[n]
			if it.Field.Start != end || it.ID != driver.IDFromPosition || it.Undistributed {
				r.wrote(pos)
				return done
			}
			end = it.Field.End
		}
		id := request.Inputs[group].ID
		size := int(end-start) + 2 + id.Len()
		if id.Len() >= 0x80 || pos+size+overhead > len(r.free) {
			break
		}
		at := putNumber(r.free, pos, 1<<3|nested, size)
		done, pos = n, at+size
		b := r.free[at:pos]
		b[end-start], b[end-start+1] = 3<<3|nested, byte(id.Len())
		copy(b[end-start+2:], request.data[id.Start:id.End])
		copy(b, draft[start:end])
	}
	r.wrote(pos)
	return done
}

func (r *Response) group(request *Request, parents []int32, items []Item, draft *Draft) {
	size, flags, suffixes := 0, false, false
	for i := range items {
		it := &items[i]
		size += it.Field.Len()
		flags, suffixes = flags || it.Undistributed, suffixes || it.ID != driver.IDFromPosition
	}
	for _, parent := range parents {
		size += nestedSize(request.Inputs[parent].ID.Len())
	}
	if flags || suffixes {
		r.lists = appendLists(r.lists[:0], items, draft, flags, suffixes)
		size += len(r.lists)
	}

	b := r.room(size)
	pos := putNumber(b, 0, 1<<3|nested, size)
	for i := range items {
		pos += copy(b[pos:], draft.At(items[i].Field))
	}
	for _, parent := range parents {
		id := request.Bytes(request.Inputs[parent].ID)
		pos = putNumber(b, pos, 3<<3|nested, len(id))
		pos += copy(b[pos:], id)
	}
	if flags || suffixes {
		pos += copy(b[pos:], r.lists)
	}
	r.wrote(pos)
}

// appendLists encodes the two lists that must have no entry, or one for every message of a group.
func appendLists(b []byte, items []Item, draft *Draft, flags, suffixes bool) []byte {
	for i := range items {
		it := &items[i]
		for n := it.More; n >= 0 && !it.IsTimer; n-- {
			if flags && it.Undistributed {
				b = append(b, 4<<3|varint, 0)
			} else if flags {
				b = append(b, 4<<3|varint, 1)
			}
			if it.ID == driver.IDFromSuffix {
				b = append(appendHead(b, 5<<3|nested, 2+nestedSize(it.Name.Len())), 1<<3|varint, byte(it.ID))
				b = appendBytes(b, 2<<3|nested, draft.At(it.Name))
			} else if suffixes {
				b = append(b, 5<<3|nested, 2, 1<<3|varint, byte(it.ID))
			}
		}
	}
	return b
}

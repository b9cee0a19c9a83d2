// Package table is the model of YTsaurus table schemas, and reads and writes the rows that carry
// Flow's messages, keys and external state, cell by cell.
//
// A [Schema] lists columns. Each has a logical [Type], such as optional<timestamp> or list<utf8>.
// A row knows nothing of those: each of its cells is a [Value] of one of eight physical types.
//
// # The row format
//
//	row  = 0x00 count cell...     0x00 is the format's version; the null row has no bytes at all
//	cell = id type data           id is the column's position, and type is one byte, a [ValueType]
//
//	type                    data
//	null                    none
//	int64                   a zigzag varint
//	uint64                  a varint
//	double                  8 bytes, little-endian
//	boolean                 1 byte
//	string, any, composite  a varint length and that many bytes, which are YSON for the last two
//
// The count and the ids are varints. So the row ["hi";-2] is 00 02, 00 10 02 68 69, 01 03 03.
//
// # The packages on top
//
// Package logical knows how each logical type is stored in a cell, and which values it allows.
// Package rowcodec converts rows to and from Go values, and package rownode to and from YSON trees.
// Other modules see only the small public package of the same name as this one.
package table

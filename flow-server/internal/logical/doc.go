// Package logical knows how the values of each logical type are stored in cells, and which of them
// a worker accepts. It has nothing to do with Go types.
//
//	integers, floats, bool   a cell of the nearest physical type, within the logical type's range
//	dates, times, intervals  an integer count of days, seconds or microseconds (time.go)
//	string, utf8, json       a string; json.go has the worker's rules for JSON
//	decimal, uuid, tz_*      a string of packed bytes, which also has a text form (text.go)
//	any                      any YSON without attributes at its top
//	list, struct, tuple      a YSON list of the items or members, by position
//	dict                     a YSON list of [key;value] lists
//	variant                  the YSON list [index;value]
//	optional                 null or the item; [item] if the item can be null itself
//
// Inside a composite, a scalar is the YSON spelling of what its cell would hold, and null is #.
// A [Cursor] reads such YSON as cell values. Writers produce every value in that YSON form, and
// [AppendAsCell] turns it into a cell, so that no type needs two writers.
//
// [Validate] checks a whole row, and a [Projection] copies rows from one schema to another.
package logical

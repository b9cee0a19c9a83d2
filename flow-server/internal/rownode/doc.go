// Package rownode converts rows to and from YSON trees, for code that has no Go type for them.
//
// [ToNode] checks each cell and rewrites it from its stored form, so that a struct gets its member
// names and a decimal its digits. [ToValues] also rewrites the scalars for people, as times into text.
// [FromValues] takes all those forms back.
package rownode

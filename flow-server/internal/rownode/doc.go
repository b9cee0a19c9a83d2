// Package rownode converts rows to and from YSON trees, in the forms that people read and write.
package rownode

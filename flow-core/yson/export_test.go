package yson

// SetLimit lets a test reach MaxItemSize with little input.
func (f *FragmentReader) SetLimit(size int) { f.limit = size }

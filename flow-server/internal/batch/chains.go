package batch

import "iter"

// chains links the inputs that belong together, in order.
type chains struct {
	next    []int32 // for each input; 0 ends a chain, as no input comes before the first
	follows []bool  // for each input: it is not the first of its chain
	last    []int32 // for each chain: its last input plus one
}

func (c *chains) reset(inputs, count int) {
	c.next, c.follows, c.last = resize(c.next, inputs), resize(c.follows, inputs), resize(c.last, count)
	clear(c.next)
	clear(c.follows)
	clear(c.last)
}

func (c *chains) link(input int32, chain int) {
	if last := c.last[chain]; last != 0 {
		c.next[last-1], c.follows[input] = input, true
	}
	c.last[chain] = input + 1
}

// from yields an input and those that follow it.
func (c *chains) from(input int32) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for yield(input) && c.next[input] != 0 {
			input = c.next[input]
		}
	}
}

package worker

// sweep paces a key visitor of the SDK's own, which only deletes what the watermark has made expire.
//
// On a cluster its passes go on with the wall clock. The virtual clock is a poor guide: it may jump a
// year, or run to the end of the shortest file and then stand still. So the clock does not stop for a
// sweep, and a pass comes only when it could find something: once the watermark has moved by a period.
type sweep struct {
	// watermark is that of the latest pass, and fewest the fewest keys that there have been since.
	watermark uint64
	fewest    int
}

// spareKeys lets a small state grow well beyond its double, or most keys would be visited once more before they expire.
const spareKeys = 8 << 10

// isDue reports whether to make a pass now. While the clock stands still, that is when the keys have
// doubled, which keeps both the memory and the number of visits in proportion to the input.
func (p *sweep) isDue(s *stream, periodIsOver bool) bool {
	c := s.owner
	watermark, keys := uint64(infinity), 0
	for _, r := range c.inputs {
		watermark = min(watermark, r.stream.event)
	}
	for _, state := range c.visitedStates(c.spec.Visitors[s.local]) {
		keys += state.count
	}
	p.fewest = min(p.fewest, keys)
	if watermark-p.watermark < seconds(c.dynamic.Visitors[s.local].Period) || !periodIsOver && keys <= 2*p.fewest+spareKeys {
		return false
	}
	p.watermark, p.fewest = watermark, keys
	return true
}

package resource

// AcquireAcross runs meanwhile between the two steps of an acquisition, which a race seldom hits.
func (s *Store) AcquireAcross(ref Reference, meanwhile func()) bool {
	var lease Lease
	defer lease.empty()
	e := s.find(ref.ID)
	p := e.resolve(&ref)
	meanwhile()
	return lease.take(e, p)
}

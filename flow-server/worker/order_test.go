package worker_test

import "testing"

func TestInputStreamsAreMergedByTime(t *testing.T) {
	for ordering, want := range map[string]string{
		``:                          `["x";1] ["a";2] ["y";3] ["b";9] ["c";4] ["z";9]`,
		`stream_delays={in2="5s"}`:  `["a";2] ["x";1] ["y";3] ["b";9] ["c";4] ["z";9]`,
		`stream_priorities={in=-1}`: `["x";1] ["y";3] ["z";9] ["a";2] ["b";9] ["c";4]`,
		`time_type=system_time`:     `["a";2] ["b";9] ["c";4] ["x";1] ["y";3] ["z";9]`,
		`time_type=current_time;stream_delays={in="1s"}`: `["x";1] ["y";3] ["z";9] ["a";2] ["b";9] ["c";4]`,
	} {
		r := pipeline{computations: `c={$COPY;$KEYED;input_stream_ids=[in;in2];output_stream_ids=[out];input_ordering={` + ordering + `}}`}.start(t, nil)
		r.ok(r.Push("in", 0, event("a", 2), event("b", 9), event("c", 4)))
		r.send("in2", event("x", 1), event("y", 3), event("z", 9))
		equal(t, r.rows("out"), want)
	}
}

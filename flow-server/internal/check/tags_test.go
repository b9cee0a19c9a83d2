package check_test

import "testing"

func TestJSONTagsInPlaceOfYSONOnes(t *testing.T) {
	type fromJSON struct {
		Cents int64 `json:"cents"`
	}
	type both struct {
		Cents int64 `json:"amount" yson:"cents"`
	}
	expect(t, shop, run(t, shop, billing[order, fromJSON]()), `bill = | warning: computation "bill": fromJSON has json tags`)
	expect(t, shop, run(t, shop, billing[order, both]()))
}

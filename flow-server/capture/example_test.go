package capture_test

import (
	"fmt"

	"github.com/flowgo/flowgo/flow-server/capture"
)

func ExampleRead() {
	batch, err := capture.Read("testdata/v1.capture")
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, unit := range batch.Units() {
		fmt.Println(unit.ID, unit.Uses)
	}
	// Output:
	// bill map[prices:prices]
	// database map[]
	// prices map[database:database]
}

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
	fmt.Println(batch.Computation.ID, batch.Computation.Uses)
	for _, unit := range batch.Resources {
		fmt.Println(unit.ID, unit.Uses)
	}
	// Output:
	// bill map[prices:prices]
	// database map[]
	// prices map[database:database]
}

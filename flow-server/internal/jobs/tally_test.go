package jobs

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/host"
)

func TestTallyOfManyLabelsStaysSmallAndKeepsItsTotal(t *testing.T) {
	h := host.Offline(nil).ForJob("c", "1")
	letters := h.Vector(driver.Metric{Kind: driver.Counter, Name: "dead_letters", Labels: []driver.Label{{Name: "cause", Value: driver.OtherLabelValue}}})
	for i := range 500 {
		series, _ := letters.Series([]string{fmt.Sprint("cause", i)})
		series.Add(2)
	}
	values, total := tallyValues(h.TakeTally()), 0
	for _, value := range values {
		count, _ := strconv.Atoi(strings.Fields(value)[1])
		total += count
	}
	if total != 1000 || len(values) < 10 || len(values) > maxTallySize/tallyOverhead || h.TakeTally() != nil {
		t.Errorf("got a total of %d in %q", total, values)
	}
}

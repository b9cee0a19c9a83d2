package job

import (
	"reflect"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// rowType is the type of handles that take flow.Row.
var rowType = reflect.TypeFor[driver.Row]()

// rowSchema is a stream's schema as flow.Row sees it.
type rowSchema struct{ *table.Schema }

func (s *rowSchema) Columns() []string { return s.Names() }

func (s *rowSchema) YSON(row []byte) ([]byte, error) {
	node, err := s.RowToNode(row)
	if err != nil {
		return nil, err
	}
	return yson.Marshal(node)
}

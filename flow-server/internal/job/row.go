package job

import (
	"reflect"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/rownode"
)

// rowType is the type of handles that take flow.Row.
var rowType = reflect.TypeFor[driver.Row]()

// rowSchema is a stream's schema as flow.Row sees it.
type rowSchema struct{ *rowcodec.Converter }

func (s *rowSchema) Columns() []string { return s.Schema().Names() }

func (s *rowSchema) YSON(row []byte) ([]byte, error) {
	node, err := rownode.ToNode(s.Schema(), row)
	if err != nil {
		return nil, err
	}
	return yson.Marshal(node)
}

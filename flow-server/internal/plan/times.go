package plan

import (
	"fmt"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// timeSetting is what the code says about the column that holds a stream's event time.
type timeSetting struct {
	column   string
	inMillis bool
	// exact keeps the fraction of a second.
	exact bool
	// method is what named the column, as the user would write it for seconds.
	method string
}

func timeSettingOf(source driver.Source) timeSetting {
	return timeSetting{column: source.TimeColumn, inMillis: source.TimeInMillis, method: "flow.EventTime"}
}

// addTimeColumns notes the streams whose event times the job reads from a column.
func (c *Catalog) addTimeColumns(p *Plan) {
	p.timed = map[string]timeSetting{}
	for _, stream := range p.inputStreams() {
		if setting := c.timeSettingFor(p, stream); setting.column != "" {
			p.timed[stream] = setting
		}
	}
}

func (c *Catalog) timeSettingFor(p *Plan, stream string) timeSetting {
	if in := p.InputOf[stream]; in != nil && in.TimeColumn != "" {
		return timeSetting{column: in.TimeColumn, inMillis: in.TimeInMillis, exact: true, method: "TimeBy"}
	}
	if p.reads != nil {
		return timeSettingOf(*p.reads)
	}
	_, isSource := p.Spec.Sources[stream]
	i := slices.IndexFunc(c.Sources, func(s driver.Source) bool { return s.Name == stream })
	if i < 0 || !isSource && !p.Declared.ExactTimes {
		return timeSetting{}
	}
	setting := timeSettingOf(c.Sources[i])
	setting.exact = p.Declared.ExactTimes
	return setting
}

// TimeColumn is the column of a stream's rows that holds their event time.
type TimeColumn struct {
	Name  string
	Index int
	Kind  table.Kind
	// Format is how the worker could read it, or empty for a column of a time type, which the worker cannot.
	Format spec.TimestampFormat
	// Exact says that handlers see the fraction of a second too.
	Exact bool
	// Method is what named the column. With "Millis" after it, it is the one for milliseconds.
	Method string
}

// TimeColumnOf finds a source's time column among the columns of its rows.
func TimeColumnOf(source driver.Source, rows *table.Schema) (*TimeColumn, error) {
	return timeSettingOf(source).find(rows)
}

func (s timeSetting) find(rows *table.Schema) (*TimeColumn, error) {
	c := &TimeColumn{Name: s.column, Index: rows.Index(s.column), Exact: s.exact, Method: s.method}
	if c.Index < 0 {
		return nil, fmt.Errorf("the event time column %q is not in the rows%s", c.Name, Choices(c.Name, rows.Names()))
	}
	t := rows.Columns[c.Index].Type.Base()
	c.Kind = t.Kind
	switch isInteger := t.Kind >= table.Int8 && t.Kind <= table.Uint64; {
	case isInteger && s.inMillis:
		c.Format = spec.MilliSeconds
	case s.inMillis:
		return nil, fmt.Errorf("%sMillis is for an integer column; use %[1]s", s.method)
	case isInteger:
		c.Format = spec.Seconds
	case t.Kind == table.String || t.Kind == table.UTF8:
		c.Format = spec.ISO8601
	case !t.Kind.IsInstant():
		return nil, fmt.Errorf("the event time column %q is %v, but must be a time, ISO 8601 text or an integer", c.Name, t)
	}
	return c, nil
}

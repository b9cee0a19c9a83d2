package rules

import (
	"errors"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/query"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// isRefused reports whether a cluster would refuse an expression too. What only we cannot evaluate may well be right.
func isRefused(err error) bool { return err != nil && !errors.Is(err, query.ErrUnsupported) }

// checkKeyExpression checks the expression of a computed column of the key that the config calls keyName.
func checkKeyExpression(p *place.Place, text string, key *table.Schema, keyName string) {
	program, err := query.Compile(text, key)
	switch unknown, isUnknown := errors.AsType[*query.UnknownColumnError](err); {
	case isUnknown:
		p.Errorf("the expression uses %q, which is not a column of %s%s", unknown.Name, keyName, unknown.Hint)
	case isRefused(err):
		p.Errorf("expression %.200q: %v", text, err)
	case err == nil && program.Type != table.ValueUint64:
		// A launch lets this pass. The job is expected to fail.
		p.LocalErrorf("expression %.200q is %v, but a computed column must be uint64; an unsigned number is written like 0u", text, program.Type)
	}
}

// checkSyntax returns nil for an expression that is absent or refused.
func checkSyntax(p *place.Place) *query.Expression {
	text := p.Text("")
	if text == "" {
		return nil
	}
	e, err := query.Parse(text)
	if err != nil {
		p.Errorf("%s %.200q: %v", p.Key, text, err)
	}
	return e
}

// checkSkipIf holds a skip_if_expression to every input stream and source.
func (c *checker) checkSkipIf(p *place.Place, id string, computation *spec.Computation) {
	e := checkSyntax(p)
	for _, input := range computation.Inputs {
		schema := c.streamSchema(input)
		if e == nil || schema == nil {
			continue
		}
		if _, err := e.CompileFilter(schema); isRefused(err) {
			p.Errorf("%s does not fit stream %q: %v", p.Key, input, err)
		}
	}
	for name := range order.ByKey(computation.Sources) {
		if schema := c.options.Source(c.Config, id, name); e != nil && schema != nil {
			checkSourceFilter(p.ForCluster(), e, name, schema)
		}
	}
}

// checkSourceFilter only warns, since a queue or a table may have more columns than the code knows. A local run has them all.
func checkSourceFilter(p *place.Place, e *query.Expression, source string, known *table.Schema) {
	_, err := e.CompileFilter(known)
	if unknown, ok := errors.AsType[*query.UnknownColumnError](err); ok && (unknown.Hint == "" || strings.HasPrefix(unknown.Name, "$")) {
		return
	}
	if isRefused(err) {
		p.Warnf("%s does not fit the known columns of source %q: %v", p.Key, source, err)
	}
}

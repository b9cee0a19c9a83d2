package provision

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/check/infer"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// object is all the uses of one path. It has at least one.
type object []use

// groupUses puts consumers first, since each is registered as soon as its queue exists.
func groupUses(uses []use) []object {
	var objects []object
	index := map[location]int{}
	for _, u := range uses {
		if _, found := index[u.at]; !found {
			index[u.at] = len(objects)
			objects = append(objects, nil)
		}
		objects[index[u.at]] = append(objects[index[u.at]], u)
	}
	rank := func(o object) int {
		if o[0].kind == consumer {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(objects, func(a, b object) int { return rank(a) - rank(b) })
	return objects
}

// schema returns the columns of a table that serves every use. The error says why they cannot be known.
func (o object) schema() (*table.Schema, error) {
	if err := o.findObstacle(); err != nil {
		return nil, err
	}
	var shares []infer.Share
	for _, u := range o {
		shares = append(shares, infer.Share{From: u.who, Columns: u.newColumns()})
	}
	united, err := infer.Unite(shares...)
	if err != nil {
		return nil, errors.New(strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	if o[0].kind == queue {
		united.Columns = append(united.Columns, timestampColumn, weightColumn)
		return united, nil
	}
	key, err := o.key()
	if err != nil {
		return nil, err
	}
	return sortBy(united, key)
}

func (o object) findObstacle() error {
	// What a writer puts there is all that a reader can get, so then a reader need not name its columns.
	written := slices.ContainsFunc(o, func(u use) bool { return u.writes && !u.deletes })
	for _, u := range o {
		switch {
		case u.obstacle != "":
			return errors.New(u.obstacle)
		case u.kind != o[0].kind:
			return fmt.Errorf("%s needs a %s there, but %s a %s", o[0].who, o[0].kind, u.who, u.kind)
		case u.unknown != "" && (u.writes || !written):
			return errors.New(u.unknown)
		}
	}
	return nil
}

// newColumns returns the columns that a use adds to a new table.
func (u use) newColumns() (columns []table.Column) {
	for _, c := range u.columns {
		if c.unwanted || u.kind == queue && (c.Name == timestampColumn.Name || c.Name == weightColumn.Name) {
			continue
		}
		// A spec demands that a computed column be required, and a table refuses that.
		if c.Required() && (u.nullable || c.Expression != "") {
			c.Type = table.OptionalOf(c.Type)
		}
		columns = append(columns, c.Column)
	}
	return columns
}

// key returns the key columns, with only their names and expressions.
func (o object) key() ([]table.Column, error) {
	first := slices.IndexFunc(o, func(u use) bool { return u.exactKey })
	if first < 0 {
		first = slices.IndexFunc(o, func(u use) bool { return u.key != nil })
	}
	if first < 0 {
		return nil, fmt.Errorf("no config says which columns are the key for %s; flow.ToTable would", o[0].who)
	}
	key := o[first].keyColumns()
	for _, u := range o {
		if !u.acceptsKey(key) {
			return nil, fmt.Errorf("%s and %s need different keys", o[first].who, u.who)
		}
	}
	return key, nil
}

func (u use) keyColumns() (key []table.Column) {
	for _, name := range u.key {
		c := table.Column{Name: name}
		if i := slices.IndexFunc(u.columns, func(c column) bool { return c.Name == name }); i >= 0 {
			c.Expression = u.columns[i].Expression
		}
		key = append(key, c)
	}
	return key
}

func (u use) acceptsKey(key []table.Column) bool {
	other := &table.Schema{Columns: key}
	if u.exactKey {
		return other.Equal(&table.Schema{Columns: u.keyColumns()})
	}
	return u.key == nil || slices.Equal(slices.Sorted(slices.Values(u.key)), slices.Sorted(slices.Values(other.PlainNames())))
}

// sortBy moves the key's columns to the front.
func sortBy(rows *table.Schema, key []table.Column) (*table.Schema, error) {
	sorted := &table.Schema{UniqueKeys: true}
	for _, c := range key {
		i := rows.Index(c.Name)
		if i < 0 {
			return nil, fmt.Errorf("nothing writes its key column %q", c.Name)
		}
		c.Type, c.SortOrder = rows.Columns[i].Type, ascending
		sorted.Columns, rows.Columns = append(sorted.Columns, c), slices.Delete(rows.Columns, i, i+1)
	}
	if len(rows.Columns) == 0 {
		return nil, errors.New("the pipeline names no column outside its key, and a table needs one")
	}
	sorted.Columns = append(sorted.Columns, rows.Columns...)
	return sorted, nil
}

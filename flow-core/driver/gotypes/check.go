package gotypes

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// HoldsData reports whether something would be lost without a field of the struct owner. That is
// not so for a field that is tagged "-", for padding and locks, and for the bookkeeping of a
// generated protobuf message.
func (f Format) HoldsData(owner reflect.Type, field reflect.StructField) bool {
	switch {
	case f.skips(field), field.Name == "_", field.Type.Size() == 0, isLock(field.Type):
		return false
	case field.IsExported(), field.Tag.Get("protobuf") != "":
		return true
	}
	_, generated := reflect.PointerTo(owner).MethodByName("ProtoReflect")
	return !generated || field.Anonymous || !slices.Contains([]string{"state", "sizeCache", "unknownFields"}, field.Name)
}

// isLock is false for a pointer to a lock, which would read back as nil.
func isLock(t reflect.Type) bool {
	return t.PkgPath() == "sync" && strings.HasSuffix(t.Name(), "Mutex")
}

// options returns what may follow the name in a tag. The official SDK's "key" changes nothing here.
func (f Format) options() []string {
	if f == JSON {
		return []string{"omitempty", "omitzero", "string"}
	}
	return []string{"optional", "omitempty", "attr", "attrs", "value", "key", earlierOption + "NAME"}
}

// CheckFields refuses a struct that is taken field by field, if it has a tag that means nothing, two
// fields of one name, or data that a codec cannot reach. A struct that is never written may have
// unexported fields beside its exported ones, since nothing is lost with them.
func (f Format) CheckFields(t reflect.Type, written bool) error {
	if err := f.checkFields(t, written, nil); err != nil {
		return err
	}
	return cmp.Or(f.resolved(t).clash, f.checkEarlierNames(t))
}

// checkEarlierNames refuses an earlier name that another field has or had, since either could own what is stored under it.
func (f Format) checkEarlierNames(t reflect.Type) error {
	owners := map[string]string{}
	for _, field := range f.Fields(t) {
		owners[field.Name] = field.GoName
	}
	for _, field := range f.Fields(t) {
		for _, name := range field.EarlierNames() {
			if owner, taken := owners[name]; taken {
				return fmt.Errorf("the field %s of %v has the earlier name %q, which %s already has; a name belongs to one field, once", field.GoName, t, name, owner)
			}
			owners[name] = field.GoName
		}
	}
	return nil
}

// CheckShadows refuses an embedded field whose name a shallower one has taken. A message may override
// a field in that way, but a stored value would hold it only until its batch ends.
func (f Format) CheckShadows(t reflect.Type) error {
	if shadowed := f.resolved(t).shadowed; shadowed != nil {
		return fmt.Errorf("the embedded field %s of %v would be lost, as another field has the name %q; rename one, or tag it `%s:\"-\"`",
			shadowed[0].GoName, t, shadowed[0].Name, f)
	}
	return nil
}

// CheckJSONTags reports a struct that names its fields for JSON alone. That loses no data, but the
// fields go by their Go names in YSON, which is seldom what was meant.
func CheckJSONTags(t reflect.Type) error {
	fields := YSON.Fields(t)
	if slices.ContainsFunc(fields, func(f Field) bool { return f.tag.Get("yson") != "" }) {
		return nil
	}
	for _, f := range fields {
		if name, _, _ := strings.Cut(f.tag.Get("json"), ","); name != "" && name != f.Name {
			return fmt.Errorf("%s has json tags, but only yson tags name fields here: write `yson:%q` for %s", cmp.Or(t.Name(), "a struct"), name, f.GoName)
		}
	}
	return nil
}

// checkFields is given the structs that embed t, since an embedded pointer can lead back to one.
func (f Format) checkFields(t reflect.Type, written bool, owners []reflect.Type) error {
	if slices.Contains(owners, t) {
		return nil
	}
	if len(owners) == 0 && f.isOpaque(t) {
		return fmt.Errorf("%v has no exported field, so its data would be lost; start the fields' names with capitals", t)
	}
	for field := range t.Fields() {
		err := f.checkField(t, field, written)
		if err == nil && f.flattens(field) && !isLock(field.Type) {
			err = f.checkFields(indirect(field.Type), written, append(owners, t))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f Format) checkField(owner reflect.Type, field reflect.StructField, written bool) error {
	tag, tagged := field.Tag.Lookup(string(f))
	_, options, _ := strings.Cut(tag, ",")
	for option := range strings.SplitSeq(options, ",") {
		// Kubernetes' types carry this option, where encoding/json flattens with or without it.
		redundant := option == "inline" && f.flattens(field)
		isEarlierName := f == YSON && strings.HasPrefix(option, earlierOption) && option != earlierOption
		if option != "" && !redundant && !isEarlierName && !slices.Contains(f.options(), option) {
			return fmt.Errorf("the field %s of %v has the unknown %s option %q; %s", field.Name, owner, f, option, f.optionCure(option))
		}
	}
	switch {
	case !tagged && slices.ContainsFunc(strings.Fields(string(field.Tag)), f.startsTag):
		return fmt.Errorf("the %s tag of the field %s of %v is malformed; write it as `%[1]s:\"name\"`", f, field.Name, owner)
	case !f.HoldsData(owner, field):
		return nil
	case f.flattens(field) && field.IsExported() && f.isOpaque(indirect(field.Type)):
		return fmt.Errorf("the embedded %v of %v has no exported field, so its data would be lost; make it a named field", field.Type, owner)
	case isReachable(field):
		return nil
	case tagged:
		return fmt.Errorf("the field %s of %v has a %s tag, but is not exported; start its name with a capital", field.Name, owner, f)
	case written:
		return fmt.Errorf("the field %s of %v is not exported, so its data would be lost; start its name with a capital, or tag it `%s:\"-\"`", field.Name, owner, f)
	}
	return nil
}

func (f Format) startsTag(word string) bool { return strings.HasPrefix(word, string(f)+":") }

func (f Format) optionCure(option string) string {
	if option == "inline" {
		return "to flatten a struct, embed it without a tag"
	}
	return "the options are " + strings.Join(f.options(), ", ")
}

// isOpaque reports whether a struct has data, and none of it in a field that a codec can reach.
func (f Format) isOpaque(t reflect.Type) bool {
	hasData := false
	for field := range t.Fields() {
		if isReachable(field) {
			return false
		}
		hasData = hasData || f.HoldsData(t, field)
	}
	return hasData
}

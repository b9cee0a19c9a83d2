package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker"
	"github.com/flowgo/flowgo/tools/flowdev/internal/input"
	"github.com/flowgo/flowgo/tools/flowdev/internal/output"
	"github.com/flowgo/flowgo/tools/flowdev/internal/state"
)

const (
	defaultsFolder = "testdata"
	schemaSuffix   = ".schema"
)

// files holds what the user gave for each target, by flag or by leaving it in testdata.
type files struct {
	options *Options
	console *output.Console
	targets targets
	report  spec.Report

	// resumed is the suspended run that this one goes on from, until the worker has taken it.
	resumed *worker.Snapshot
	// nextLock is the lock of the code, with all that it and earlier code have dropped from a loaded folder.
	nextLock string

	rows    map[*target][]*input.File
	headers map[*target]*state.Header
	schemas map[*target]*table.Schema
	// tables lists those that have rows; the ones from testdata come last, from firstDefault on.
	tables       targets
	firstDefault int
	// hasLetters says that dead letters are fed back. Those for sources are among the rows, and the rest are redeliveries.
	hasLetters   bool
	redeliveries []redelivery

	opened     []*input.File
	read       []os.FileInfo // all that must not be overwritten
	stdinTaken bool
}

func newFiles(options *Options, console *output.Console, report spec.Report) *files {
	f := &files{
		options: options, console: console, targets: targetsOf(report), report: report,
		rows: map[*target][]*input.File{}, headers: map[*target]*state.Header{}, schemas: map[*target]*table.Schema{},
	}
	for _, file := range options.Configs {
		if info, err := os.Stat(file); err == nil {
			f.read = append(f.read, info)
		}
	}
	return f
}

func (f *files) close() {
	for _, file := range f.opened {
		file.Close()
	}
}

func (f *files) bind(ctx context.Context) error {
	if err := f.options.checkFormats(); err != nil {
		return err
	}
	if err := bindEach(ctx, "schema", f.options.Schemas, f.bindSchema); err != nil {
		return err
	}
	if err := bindEach(ctx, "table", f.options.Tables, f.bindTable); err != nil {
		return err
	}
	if dir := f.options.Resume; dir != "" {
		if err := f.bindResumed(ctx, dir); err != nil {
			return fmt.Errorf("--resume %s: %w", dir, err)
		}
	}
	if err := bindEach(ctx, "input", f.options.Inputs, f.bindInput); err != nil {
		return err
	}
	f.firstDefault = len(f.tables)
	return f.bindDefaults(ctx)
}

func bindEach(ctx context.Context, flag string, args []string, bind func(ctx context.Context, name, path string) error) error {
	for _, arg := range args {
		name, path := splitBinding(arg)
		if path == "" {
			return fmt.Errorf("--%s %s: the file is missing; write NAME=FILE", flag, arg)
		}
		if err := bind(ctx, name, path); err != nil {
			return fmt.Errorf("--%s %s: %w", flag, arg, err)
		}
	}
	return nil
}

func (f *files) open(ctx context.Context, path string) (*input.File, error) {
	if path == input.Stdin {
		if f.stdinTaken {
			return nil, errors.New("standard input can be read only once")
		}
		f.stdinTaken = true
	}
	file, err := input.Open(ctx, path, f.formatOf(path), f.options.Stdin)
	if err != nil {
		return nil, err
	}
	file.Warn = f.console.Warnf
	f.opened, f.read = append(f.opened, file), append(f.read, file.Info)
	// Appending the results to an input would feed them back without end.
	if stdout, ok := f.options.Stdout.(*os.File); ok && !file.Live() {
		if info, err := stdout.Stat(); err == nil && os.SameFile(info, file.Info) {
			return nil, fmt.Errorf("%s is also where standard output goes", file.Name)
		}
	}
	return file, nil
}

func (f *files) bindInput(ctx context.Context, name, path string) error {
	source, unknown := f.targets.playing(sourceRole).find("source", name)
	if unknown != nil && name != "" && !f.isRead(name) {
		return unknown // before a pipe is waited for
	}
	file, err := f.open(ctx, path)
	if err == nil && f.feedsBack(name, file) {
		return f.bindLetters(ctx, name, file)
	}
	if err = cmp.Or(unknown, err); err == nil {
		f.rows[source] = append(f.rows[source], file)
	}
	return err
}

func (f *files) bindTable(ctx context.Context, name, path string) error {
	if name == "" && isFolder(path) {
		return f.bindSavedState(ctx, path)
	}
	return f.bindTableAmong(ctx, f.targets.playing(tableRoles), name, path)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (f *files) bindTableAmong(ctx context.Context, tables targets, name, path string) error {
	file, err := f.open(ctx, path)
	if err != nil {
		return err
	}
	header, err := state.ReadHeader(file)
	if err != nil {
		return err
	}
	if header != nil {
		name = cmp.Or(name, header.Name)
		// Internal and external state may have the same name.
		if found := tables.named(name); !found.areOne() && len(found) > 0 {
			tables = found.where(func(t *target) bool { return (t.role == internalRole) == (header.Kind == state.Internal) })
		}
	}
	t, err := tables.find("state or table", name)
	if err != nil && header != nil && len(tables.named(name)) == 0 {
		return &unknownStateError{err, name}
	} else if err != nil {
		return err
	}
	if f.rows[t] == nil {
		f.tables = append(f.tables, t)
	}
	f.rows[t] = append(f.rows[t], file)
	if header == nil {
		return nil
	}
	f.headers[t] = header
	if (t.role == internalRole) != (header.Kind == state.Internal) {
		return fmt.Errorf("the file holds state of the kind %q, which %v is not", header.Kind, t)
	}
	return nil
}

func (f *files) bindSchema(_ context.Context, name, path string) error {
	t, err := f.targets.playing(^internalRole).find("source, stream or table", name)
	if err != nil {
		return err
	}
	if f.schemas[t] != nil {
		return fmt.Errorf("%v has a schema already", t)
	}
	return f.readSchema(t, path)
}

// maxSchemaSize is the size of the largest schema file, in bytes.
const maxSchemaSize = 16 << 20

func (f *files) readSchema(t *target, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil {
		f.read = append(f.read, info)
	}
	text, err := io.ReadAll(io.LimitReader(input.Decode(file), maxSchemaSize+1))
	if err != nil {
		return err
	}
	if len(text) > maxSchemaSize {
		return fmt.Errorf("%s: a schema may be at most %d MiB", path, maxSchemaSize>>20)
	}
	n, err := input.ParseSchema(text)
	if err == nil {
		f.schemas[t], err = table.SchemaFromNode(n)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

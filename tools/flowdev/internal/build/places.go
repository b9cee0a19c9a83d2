package build

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/spec"
)

// findSources gives the findings in Go files a path that opens from the working folder. A program knows
// only "folder/file.go", which stays if not exactly one of its packages has such a file.
func (p *Project) findSources(ctx context.Context, findings []spec.Finding) {
	isInCode := func(f spec.Finding) bool { return path.Ext(f.File) == ".go" }
	if !slices.ContainsFunc(findings, isInCode) {
		return
	}
	cmd := command(ctx, "go", "list", "-deps", "-f", "{{if not .Standard}}{{.Dir}}{{end}}", ".")
	cmd.Dir = p.Dir
	out, _ := cmd.Output() // Without the list, the findings are no worse than they were.
	folders := strings.Split(string(out), "\n")
	for i, f := range findings {
		if isInCode(f) {
			findings[i].File = cmp.Or(findSource(folders, f.File), f.File)
		}
	}
}

func findSource(folders []string, site string) string {
	var found []string
	for _, folder := range folders {
		file := filepath.Join(folder, path.Base(site))
		if _, err := os.Stat(file); err == nil && filepath.Base(folder) == path.Dir(site) {
			found = append(found, file)
		}
	}
	if len(found) != 1 {
		return ""
	}
	here, _ := os.Getwd() // Without it, the path stays absolute.
	if relative, err := filepath.Rel(here, found[0]); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return found[0]
}

// restorePositions gives the values of a printed config the places where the user wrote them, so that
// the worker's refusals point there. What was derived has no place. written is nil for such a value.
func restorePositions(printed, written *yson.Node, file string) {
	written = cmp.Or(written, &yson.Node{})
	printed.Pos = inFile(written.Pos, file)
	for i, item := range printed.Items {
		var original *yson.Node
		if i < len(written.Items) {
			original = written.Items[i]
		}
		restorePositions(item, original, file)
	}
	originals := make(map[string]yson.Pair, len(written.Pairs))
	for _, pair := range written.Pairs {
		originals[pair.Key] = pair
	}
	for i, pair := range printed.Pairs {
		printed.Pairs[i].Pos = inFile(originals[pair.Key].Pos, file)
		restorePositions(pair.Value, originals[pair.Key].Value, file)
	}
}

// inFile names the first config's file in a position. Those of overlays name their own.
func inFile(pos yson.Position, file string) yson.Position {
	if pos.Line > 0 {
		pos.File = cmp.Or(pos.File, file)
	}
	return pos
}

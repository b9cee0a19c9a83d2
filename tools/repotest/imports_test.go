package repotest

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"strings"
	"testing"
)

const repository = "github.com/flowgo/flowgo/"

// eachImport calls visit for every import of every Go file under a folder, whatever its build tags.
func eachImport(t *testing.T, folder string, visit func(name string, file *ast.File, imported string)) {
	t.Helper()
	visited := false
	for name, text := range files(t, checkout(t), ".go") {
		if !strings.HasPrefix(name, folder) {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly|parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		for _, spec := range file.Imports {
			visited = true
			visit(name, file, strings.Trim(spec.Path.Value, `"`))
		}
	}
	if !visited {
		t.Fatalf("nothing under %q imports anything", folder)
	}
}

func isStandardOrCore(imported string) bool {
	host, _, _ := strings.Cut(imported, "/")
	return !strings.Contains(host, ".") || strings.HasPrefix(imported, repository+"flow-core/")
}

func TestCoreNeedsOnlyTheStandardLibrary(t *testing.T) {
	eachImport(t, "flow-core/", func(name string, _ *ast.File, imported string) {
		if !isStandardOrCore(imported) {
			t.Errorf("%s imports %s", name, imported)
		}
	})
	module, err := fs.ReadFile(checkout(t), "flow-core/go.mod")
	if err != nil {
		t.Fatal(err)
	}
	if strings.Contains(string(module), "require") {
		t.Errorf("flow-core/go.mod has requirements:\n%s", module)
	}
}

func TestBusinessPackagesNeedOnlyCore(t *testing.T) {
	eachImport(t, "examples/", func(name string, file *ast.File, imported string) {
		isBusiness := file.Name.Name != "main" && !strings.HasSuffix(name, "_test.go")
		if isBusiness && !isStandardOrCore(imported) && !strings.HasPrefix(imported, repository+"examples/") {
			t.Errorf("%s imports %s", name, imported)
		}
	})
}

func TestUnsafeStaysInTwoPackages(t *testing.T) {
	eachImport(t, "", func(name string, file *ast.File, imported string) {
		if imported == "unsafe" && !ast.IsGenerated(file) && !strings.HasPrefix(name, "flow-core/driver/raw/") && !strings.HasPrefix(name, "flow-server/internal/tuning/") {
			t.Errorf("%s imports unsafe", name)
		}
	})
}

// The server is tested against the embedded worker, so a mistake in code that they shared would go unseen.
func TestWorkerSharesNoBatchCodeWithTheServer(t *testing.T) {
	imports := map[string][]string{}
	eachImport(t, "flow-server/", func(name string, _ *ast.File, imported string) {
		if folder, ours := strings.CutPrefix(imported, repository); ours && !strings.HasSuffix(name, "_test.go") {
			imports[path.Dir(name)] = append(imports[path.Dir(name)], folder)
		}
	})
	// reachedFrom maps each package that root links to one that imports it.
	reachedFrom := func(root string) map[string]string {
		importer := map[string]string{}
		for queue := []string{root}; len(queue) > 0; queue = queue[1:] {
			for _, imported := range imports[queue[0]] {
				if importer[imported] == "" {
					importer[imported] = queue[0]
					queue = append(queue, imported)
				}
			}
		}
		return importer
	}
	// Whatever handles a batch in the server links wire, so this also covers packages that are not listed.
	if reachedFrom("flow-server/server")["flow-server/internal/wire"] == "" {
		t.Fatal("the server no longer links wire: update this test")
	}
	worker := reachedFrom("flow-server/worker")
	for _, name := range []string{"wire", "batch", "job", "plan", "rpc", "resource"} {
		if importer := worker["flow-server/internal/"+name]; importer != "" {
			t.Errorf("the embedded worker links the server's package %s, through %s", name, importer)
		}
	}
}

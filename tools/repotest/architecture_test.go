package repotest

import (
	"io/fs"
	"path"
	"regexp"
	"strings"
	"testing"
)

func TestArchitectureNamesEveryPackageOfTheSDK(t *testing.T) {
	page, err := fs.ReadFile(checkout(t), "docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	missing := map[string]bool{}
	for name := range files(t, checkout(t), ".go") {
		folder := path.Dir(name)
		if !strings.HasPrefix(name, "flow-") || strings.HasSuffix(name, "_test.go") || strings.Contains(name, "testdata") || folder == "flow-test/corpus" {
			continue
		}
		if !regexp.MustCompile("[`/]"+path.Base(folder)+"`").Match(page) && !missing[folder] {
			missing[folder] = true
			t.Errorf("docs/architecture.md does not name %s", folder)
		}
	}
}

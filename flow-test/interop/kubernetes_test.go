//go:build interop

package interop_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The validator only warns of a kind that it does not know, so the test counts what has passed.
func TestManifestsFitTheSchemasOfKubernetes(t *testing.T) {
	validator := filepath.Join(filepath.Dir(interpreter), "kubernetes-validate")
	files := must(filepath.Glob("../../deploy/kubernetes/*.yaml"))(t)
	if len(files) == 0 {
		t.Fatal("there are no manifests")
	}
	for _, file := range files {
		manifest := string(must(os.ReadFile(file))(t))
		said := withClient(t, 0, validator, "--strict", "-k", "1.25", "-k", "1.37", file)
		if passed, want := strings.Count(said, " passed "), 2*strings.Count(manifest, "\nkind: "); passed != want || want == 0 {
			t.Errorf("%d checks of %s passed, want %d:\n%s", passed, file, want, said)
		}

		misspelled := filepath.Join(t.TempDir(), "misspelled.yaml")
		check(t, os.WriteFile(misspelled, []byte(strings.ReplaceAll(manifest, "envFrom:", "envsFrom:")), 0o600))
		if said := withClient(t, 1, validator, "--strict", misspelled); !strings.Contains(said, "envsFrom") {
			t.Errorf("a misspelled key gives:\n%s", said)
		}
	}
}

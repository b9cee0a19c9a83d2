package folder

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/flowgo/flowgo/tools/flowdev/internal/input"
)

const (
	// ManifestName is the name of the manifest in its folder.
	ManifestName = "flowdev.json"
	// version is that of the whole folder. Version 1 had no manifest.
	version = 2

	maxManifest = 64 << 20
)

// Manifest says what flowdev has written to a folder.
type Manifest struct {
	Version int `json:"$flowdev_folder"`
	// Files has all but the manifest itself.
	Files []string `json:"files"`
	// Run is for the caller.
	Run json.RawMessage `json:"run"`
}

// ReadManifest returns the manifest of a folder, or nil if it has none.
func ReadManifest(dir string) (*Manifest, error) {
	path := filepath.Join(dir, ManifestName)
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil //nolint:nilnil // Having no manifest is no fault.
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(input.Decode(file), maxManifest))
	if err != nil {
		return nil, err
	}
	m := &Manifest{}
	err = json.Unmarshal(text, m)
	switch {
	case m.Version != version && m.Version != 0:
		return nil, fmt.Errorf("%s: the folder is saved in version %d of the format, and this flowdev reads up to version %d", path, m.Version, version)
	case err != nil:
		return nil, fmt.Errorf("%s is damaged, or flowdev did not write it: %w", path, err)
	case m.Version == 0:
		return nil, fmt.Errorf("%s has no \"$flowdev_folder\", so flowdev did not write it", path)
	}
	for _, name := range m.Files {
		if !filepath.IsLocal(name) || name == "." || name != filepath.Clean(name) {
			return nil, fmt.Errorf("%s is damaged: %.256q is not the name of a file in the folder", path, name)
		}
	}
	return m, nil
}

// listed returns the files in a folder's manifest. One that cannot be read lists none.
func listed(dir string) []string {
	if m, _ := ReadManifest(dir); m != nil {
		return m.Files
	}
	return nil
}

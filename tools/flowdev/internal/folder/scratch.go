package folder

import (
	"errors"
	"io"
	"os"
)

// newScratch returns a file without a name, on the file system of dir.
func newScratch(dir string) (*os.File, error) {
	if file, err := openUnnamed(dir); err == nil {
		return file, nil
	}
	file, err := os.CreateTemp(dir, ".flowdev")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

// nameScratch puts a scratch file at a path, or where the system cannot do that, a copy of it.
func nameScratch(file *os.File, path string) error {
	if linkUnnamed(file, path) == nil {
		return nil
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	named, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(named, file)
	return errors.Join(err, named.Sync(), named.Close())
}

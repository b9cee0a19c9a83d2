package refdata

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// settleTime is how long a file must have been left alone. Half of a list parses as well as all of it,
// so only this tells that a writer has finished.
const settleTime = 500 * time.Millisecond

// readFile reads the file again and again, until it has not changed during the read and for settleTime.
func (l location) readFile(ctx context.Context, _ string) (content, error) {
	for {
		before, err := l.stat()
		if err != nil {
			return content{}, err
		}
		select {
		case <-time.After(min(settleTime-time.Since(before.ModTime()), settleTime)):
		case <-ctx.Done():
			return content{}, fmt.Errorf("%s is still being written: %w", l.File, ctx.Err())
		}
		data, after, err := l.readOnce(before.Size())
		if err != nil {
			return content{}, err
		}
		if os.SameFile(before, after) && before.Size() == after.Size() && before.ModTime().Equal(after.ModTime()) {
			return content{data: data}, nil
		}
	}
}

func (l location) stat() (fs.FileInfo, error) {
	info, err := os.Stat(l.File)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !filepath.IsAbs(l.File):
		dir, _ := os.Getwd() // Only the message needs it.
		return nil, fmt.Errorf("%w; the path starts at %s", err, dir)
	case err == nil && !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", l.File)
	}
	return info, err
}

// readOnce also describes the file that it has read, as that is afterwards.
func (l location) readOnce(size int64) ([]byte, fs.FileInfo, error) {
	file, err := os.Open(l.File)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	data, err := l.readAll(file, size)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	return data, info, err
}

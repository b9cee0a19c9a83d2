// Package recorder saves failing batches to a folder.
//
// [Folder.Save] locks the folder, looks for an earlier capture of the same failure, masks the secrets
// and writes the file in one piece.
//
// The worker resends a failing batch for ever and may respawn the process, so the folder itself is
// the only record of what has been saved.
package recorder

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/flowgo/flowgo/flow-core/driver/secret"
	"github.com/flowgo/flowgo/flow-server/internal/capture"
	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/pbtag"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

const (
	maxFiles     = 32
	maxTotal     = 256 << 20
	maxErrorText = 64 << 10

	extension = ".capture"
	// partial has one name, so that processes killed while writing leave at most one such file.
	partial = ".capture.partial"
)

var (
	errFull    = fmt.Errorf("the folder takes %d captures or %d MiB; delete some to make room", maxFiles, maxTotal>>20)
	unsafeName = regexp.MustCompile(`[^A-Za-z0-9_]`)
)

// Folder holds captures. Several processes may share one.
type Folder struct {
	Path string
	// Secrets are hidden from the specs and the error of each capture.
	Secrets *secret.Set

	mu sync.Mutex // makes this process's batches take turns, since the folder's lock does not wait
}

// Save writes a batch that failed with cause, and returns the file's path. If the folder has a
// batch of that computation with the same inputs or the same error, it returns that one's. describe
// gives the job and its resources, which Save does not change.
func (f *Folder) Save(request *wire.Request, cause error, describe func() *capture.Batch) (string, error) {
	if request.Size() > capture.MaxSize {
		return "", capture.ErrTooLarge
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	dir, err := f.lock()
	if err != nil {
		return "", err
	}
	defer dir.Close()
	saved, err := listCaptures(dir)
	if err != nil {
		return "", err
	}

	cause = f.Secrets.Error(cause)
	inputs, failure := fingerprints(request, cause)
	room := int64(maxTotal)
	for _, file := range saved {
		if strings.Contains(file.Name(), inputs) || strings.Contains(file.Name(), failure) {
			return filepath.Join(f.Path, file.Name()), nil
		}
		room -= file.Size()
	}
	// Old files stay: making room would rewrite the folder for as long as batches fail.
	if len(saved) >= maxFiles || int64(request.Size()) > room {
		return "", errFull
	}
	data, err := encode(describe(), request, cause, f.Secrets)
	if err != nil {
		return "", err
	}
	if int64(len(data)) > room {
		return "", errFull
	}
	name := fmt.Sprintf("%.64s-%s-%s%s", unsafeName.ReplaceAll(request.ComputationID, []byte("_")), inputs, failure, extension)
	return f.write(name, data)
}

// lock returns the open folder. Closing it, or the death of the process, releases the lock.
func (f *Folder) lock() (*os.File, error) {
	if err := os.MkdirAll(f.Path, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.Open(f.Path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot lock %s, which another process may be writing to: %w", f.Path, err), dir.Close())
	}
	return dir, nil
}

func listCaptures(dir *os.File) (files []fs.FileInfo, err error) {
	entries, err := dir.ReadDir(0)
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), extension) {
			continue
		}
		if info, err := entry.Info(); err == nil { // else it has just been deleted
			files = append(files, info)
		}
	}
	return files, err
}

// fingerprints tell repeats. A resent batch has new ids and clocks, and may have grown, and the text
// of its error may vary; but seldom do both its inputs and its error change.
func fingerprints(request *wire.Request, cause error) (inputs, failure string) {
	hash := sha256.New()
	hash.Write(request.ComputationID)
	var scratch []byte
	for _, in := range request.Inputs {
		hash.Write(request.Bytes(in.ID))
		hash.Write(request.Bytes(in.Key))
		hash.Write(request.Row(&in, &scratch))
	}
	return fmt.Sprintf("%.6x", hash.Sum(nil)), fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%s: %v", request.ComputationID, cause)))
}

func (f *Folder) write(name string, data []byte) (string, error) {
	temporary, final := filepath.Join(f.Path, partial), filepath.Join(f.Path, name)
	_ = os.Remove(temporary) // A killed process may have left one. If it stays, OpenFile reports that.
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return "", err
	}
	defer os.Remove(temporary)
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return "", err
	}
	return final, os.Rename(temporary, final)
}

// encode completes a batch with its request and its error, and masks the secrets in copies of its specs.
func encode(batch *capture.Batch, request *wire.Request, cause error, secrets *secret.Set) (_ []byte, err error) {
	batch.Time, batch.Error = time.Now().UTC(), host.Truncate(cause.Error(), maxErrorText)
	batch.Request, err = withoutJobInfo(request.Body())
	if err != nil {
		return nil, err
	}
	for _, unit := range batch.Units() {
		unit.Spec, unit.DynamicSpec = unit.Spec.Clone(), unit.DynamicSpec.Clone()
		unit.Masked = secrets.Mask(unit.Tree())
		if unit.Revision != nil {
			unit.Revision = unit.Revision.Clone()
			secrets.Mask(unit.Revision) // No config has a revision, so nothing could be restored by its paths.
		}
	}
	return batch.Encode()
}

// withoutJobInfo drops the copy of the specs that a request may carry, which is not masked.
func withoutJobInfo(request []byte) ([]byte, error) {
	kept := make([]byte, 0, len(request))
	for len(request) > 0 {
		field, _, size := protowire.ConsumeField(request)
		if size < 0 {
			return nil, protowire.ParseError(size)
		}
		if field != pbtag.RequestJobInfo>>3 {
			kept = append(kept, request[:size]...)
		}
		request = request[size:]
	}
	return kept, nil
}

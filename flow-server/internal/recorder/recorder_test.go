package recorder

import (
	"errors"
	"os"
	"testing"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/flowgo/flowgo/flow-server/internal/capture"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

// requestOfSize is one unknown field. Package jobs tests real batches.
func requestOfSize(t *testing.T, size int) *wire.Request {
	head := protowire.AppendVarint(protowire.AppendTag(nil, 99, protowire.BytesType), uint64(size))
	body := make([]byte, len(head)+size)
	copy(body, head)
	request, err := wire.ParseRequest(mem.BufferSlice{mem.SliceBuffer(body)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(request.Free)
	return request
}

func TestOversizedBatchIsNotEvenEncoded(t *testing.T) {
	folder := &Folder{Path: t.TempDir()}
	if _, err := folder.Save(requestOfSize(t, capture.MaxSize), errors.New("bad"), nil); !errors.Is(err, capture.ErrTooLarge) {
		t.Error(err)
	}
}

func TestBatchDoesNotWaitForAnotherProcess(t *testing.T) {
	folder := &Folder{Path: t.TempDir()}
	other, err := folder.lock()
	if err != nil {
		t.Fatal(err)
	}
	defer other.Close()
	_, err = folder.Save(requestOfSize(t, 1), errors.New("bad"), nil)
	if files, _ := os.ReadDir(folder.Path); err == nil || len(files) > 0 {
		t.Errorf("wrote %v to a locked folder: %v", files, err)
	}
}

package store

import (
	"context"
	"io/fs"
	"sync/atomic"

	"lakeio/native/internal/errs"
)

// hdfsFile holds nothing open. Each piece of a read has a reader of its own, because the client's
// readers serve one caller, and give wrong bytes when they seek from one block into another.
type hdfsFile struct {
	store *hdfsStore
	name  string
	size  int64
	id    atomic.Uint64 // as first seen; it must never change
}

func (s *hdfsStore) Open(ctx context.Context, path string, size int64) (File, error) {
	name, err := s.resolve(ctx, path)
	if err != nil {
		return nil, err
	}
	f := &hdfsFile{store: s, name: name, size: size}
	if size >= 0 {
		return f, nil
	}
	err = s.call(ctx, "read", name, func(link *hdfsLink) error {
		info, err := link.client.Stat(name)
		if err != nil {
			return err
		}
		f.size = info.Size()
		return f.verify(info)
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (f *hdfsFile) Size() int64 { return f.size }

func (f *hdfsFile) Remote() bool { return true }

func (f *hdfsFile) Close() error { return nil }

func (f *hdfsFile) ReadAt(ctx context.Context, p []byte, offset int64) error {
	if err := checkRange(f.store.uri(f.name), f.size, offset, len(p)); err != nil || len(p) == 0 {
		return err
	}
	return readPieces(ctx, p, offset, (len(p)+maxPiece-1)/maxPiece, f.readPiece)
}

// readPiece leaves it to the client to go from a failed DataNode to the next replica.
func (f *hdfsFile) readPiece(ctx context.Context, p []byte, offset int64) error {
	return f.store.call(ctx, "read", f.name, func(link *hdfsLink) error {
		reader, err := link.client.Open(f.name)
		if err != nil {
			return err
		}
		defer reader.Close()
		if err := f.verify(reader.Stat()); err != nil {
			return err
		}
		if _, err := reader.ReadAt(p, offset); err != nil {
			return err
		}
		// The blocks were looked up by name, which another file may have taken just before.
		info, err := link.client.Stat(f.name)
		if err != nil {
			return err
		}
		return f.verify(info)
	})
}

func (f *hdfsFile) verify(info fs.FileInfo) error {
	location := f.store.uri(f.name)
	switch id := fileID(info); {
	case info.IsDir():
		return notRegular(location)
	case erasureCode(info) != "":
		return errs.New(errs.Storage, "%s is erasure-coded (%s), and only replicated files can be read; copy it with "+
			"hadoop distcp to a folder that has hdfs ec -setPolicy -replicate", location, erasureCode(info))
	case !f.id.CompareAndSwap(0, id) && f.id.Load() != id:
		return replaced(location)
	case info.Size() != f.size:
		return wrongSize(location, info.Size(), f.size)
	default:
		return nil
	}
}

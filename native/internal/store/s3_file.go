package store

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/parallel"
)

// A request costs CPU at both ends, and a connection has a top speed. So a read is cut finely
// while the store has few requests under way, and coarsely when others already fill the link.
const (
	minPiece    = 2 << 20
	maxPiece    = 8 << 20
	readWorkers = 16
)

type unhurried struct{}

// Unhurried marks reads that nobody is waiting for yet, so that they take few requests.
func Unhurried(ctx context.Context) context.Context {
	return context.WithValue(ctx, unhurried{}, true)
}

type s3File struct {
	store *s3Store
	key   string
	size  int64
	etag  atomic.Pointer[string] // of the first reply; every later one must match
}

func (s *s3Store) Open(ctx context.Context, path string, size int64) (File, error) {
	key, err := s.resolve(ctx, path)
	if err != nil {
		return nil, err
	}
	f := &s3File{store: s, key: key, size: size}
	if size < 0 {
		if err := s.retry(ctx, "read", key, func(bool) error { return f.measure(ctx) }); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// measure asks for one byte. A HEAD would do, but its errors have no code, and a missing bucket
// would look like a missing file.
func (f *s3File) measure(ctx context.Context) error {
	reply, err := f.get(ctx, 0, 1)
	if inspect(err).status == http.StatusRequestedRangeNotSatisfiable {
		f.size = 0
		return nil
	} else if err != nil {
		return err
	}
	_, _ = io.CopyN(io.Discard, reply.Body, 1) // frees the connection for reuse
	_ = reply.Body.Close()
	if _, f.size, err = f.extent(reply); err != nil {
		return err
	}
	f.etag.Store(reply.ETag)
	return nil
}

func (f *s3File) Size() int64 { return f.size }

func (f *s3File) Remote() bool { return true }

func (f *s3File) Close() error { return nil }

func (f *s3File) location() string { return f.store.uri(f.key) }

func (f *s3File) ReadAt(ctx context.Context, p []byte, offset int64) error {
	if err := checkRange(f.location(), f.size, offset, len(p)); err != nil || len(p) == 0 {
		return err
	}
	spare := readWorkers - int(f.store.reading.Load())
	if ctx.Value(unhurried{}) != nil {
		spare = 0
	}
	pieces := max((len(p)+maxPiece-1)/maxPiece, min(len(p)/minPiece, spare))
	workers := min(pieces, readWorkers)
	f.store.reading.Add(int64(workers))
	defer f.store.reading.Add(-int64(workers))

	return readPieces(ctx, p, offset, pieces, f.readPiece)
}

// readPieces fills p in parallel. The first failure stops the other pieces, and is the cause that
// the caller hears.
func readPieces(ctx context.Context, p []byte, offset int64, pieces int, read func(context.Context, []byte, int64) error) error {
	group, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	err := parallel.Each(pieces, readWorkers, func(i int) error {
		from, to := len(p)*i/pieces, len(p)*(i+1)/pieces
		err := read(group, p[from:to], offset+int64(from))
		if err != nil {
			stop(err)
		}
		return err
	})
	if err != nil && ctx.Err() == nil && group.Err() != nil {
		return context.Cause(group)
	}
	return err
}

// readPiece resumes a broken body where it broke. net/http reads a body on the calling goroutine,
// so nothing touches p afterwards.
func (f *s3File) readPiece(ctx context.Context, p []byte, offset int64) error {
	return f.store.retry(ctx, "read", f.key, func(bool) error {
		reply, err := f.get(ctx, offset, len(p))
		if err != nil {
			switch inspect(err).status {
			case http.StatusPreconditionFailed:
				return replaced(f.location())
			case http.StatusRequestedRangeNotSatisfiable:
				return errs.New(errs.Corrupt, "%s is truncated: it has fewer than the %d bytes expected", f.location(), f.size)
			default:
				return err
			}
		}
		defer func() { _ = reply.Body.Close() }()
		if err := f.verify(reply, offset); err != nil {
			return err
		}
		n, err := io.ReadFull(reply.Body, p)
		p, offset = p[n:], offset+int64(n)
		if err != nil && n >= minProgress {
			return fmt.Errorf("%w: %w", errProgress, err)
		}
		return err
	})
}

// minProgress is how much a broken body must bring for its attempt not to count as a failure.
const minProgress = 64 << 10

func (f *s3File) get(ctx context.Context, offset int64, length int) (*s3.GetObjectOutput, error) {
	return f.store.client.GetObject(ctx, &s3.GetObjectInput{
		Bucket:  &f.store.bucket,
		Key:     &f.key,
		Range:   new(fmt.Sprintf("bytes=%d-%d", offset, offset+int64(length)-1)),
		IfMatch: f.etag.Load(),
	})
}

// verify checks that a reply is the wanted range of the same object as all other replies. If-Match
// is not enough, because the first requests go out together, before any ETag is known.
func (f *s3File) verify(reply *s3.GetObjectOutput, offset int64) error {
	if reply.ETag != nil && !f.etag.CompareAndSwap(nil, reply.ETag) && *f.etag.Load() != *reply.ETag {
		return replaced(f.location())
	}
	start, size, err := f.extent(reply)
	switch {
	case err != nil:
		return err
	case size != f.size:
		return wrongSize(f.location(), size, f.size)
	case start != offset:
		return f.noRanges()
	default:
		return nil
	}
}

// extent returns where a reply's bytes start, and the size of the whole object.
func (f *s3File) extent(reply *s3.GetObjectOutput) (start, size int64, err error) {
	if reply.ContentRange == nil && reply.ContentLength != nil {
		return 0, *reply.ContentLength, nil
	}
	var end int64
	if _, err := fmt.Sscanf(aws.ToString(reply.ContentRange), "bytes %d-%d/%d", &start, &end, &size); err != nil {
		return 0, 0, f.noRanges()
	}
	return start, size, nil
}

func (f *s3File) noRanges() error {
	return errs.New(errs.Storage, "cannot read %s: the server did not send the range asked for; check %s",
		f.location(), optionEndpoint)
}

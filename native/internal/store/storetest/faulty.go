package storetest

import (
	"context"
	"errors"
	"slices"
	"sync"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/faults"
	"lakeio/native/internal/store"
)

// Op is a kind of call on a store.
type Op string

// The operations that can fail. PutNew counts as Create, and DeleteAll as Delete.
const (
	Open   Op = "open"
	Read   Op = "read"
	Create Op = "create"
	Write  Op = "write"
	Finish Op = "finish"
	Delete Op = "delete"
	List   Op = "list"
)

// ErrInjected is the failure that FailAt causes.
var ErrInjected = errs.New(errs.Storage, "injected storage fault")

// Hook runs before each operation, on the caller's goroutine. An error from it fails the
// operation, which then has no effect. It may block, and must be safe for concurrent use.
type Hook func(op Op, path string) error

// FailAt returns a hook that fails the nth call, counting from 1, among the given operations, or
// among all if none is given.
func FailAt(n int, ops ...Op) Hook {
	var mu sync.Mutex
	return func(op Op, _ string) error {
		if len(ops) > 0 && !slices.Contains(ops, op) {
			return nil
		}
		mu.Lock()
		defer mu.Unlock()
		if n--; n == 0 {
			return ErrInjected
		}
		return nil
	}
}

// Faulty is a store whose operations are counted and can be made to fail.
type Faulty struct {
	store.Store
	// Plan, if it is set before the first operation, decides the fate of those that the hook lets pass.
	Plan *faults.Plan

	mu      sync.Mutex
	orphans []store.Upload // those that a crash has kept from being aborted
	hook    Hook
	counts  map[Op]int
}

// NewFaulty wraps a store. Nothing fails until SetHook.
func NewFaulty(inner store.Store) *Faulty { return &Faulty{Store: inner, counts: map[Op]int{}} }

// SetHook replaces the hook, which may be nil, and zeroes the counts.
func (f *Faulty) SetHook(hook Hook) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hook = hook
	clear(f.counts)
}

// Count returns the calls since SetHook of the given operations, or of all if none is given.
func (f *Faulty) Count(ops ...Op) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	total := 0
	for op, count := range f.counts {
		if len(ops) == 0 || slices.Contains(ops, op) {
			total += count
		}
	}
	return total
}

// ReleaseOrphans frees the memory and the descriptors of the uploads that a crash has left.
func (f *Faulty) ReleaseOrphans() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, upload := range f.orphans {
		upload.Abort()
	}
	f.orphans = nil
}

func (f *Faulty) orphan(upload store.Upload) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.orphans = append(f.orphans, upload)
}

func (f *Faulty) do(op Op, path string, call func(faults.Step) error) error {
	f.mu.Lock()
	f.counts[op]++
	hook := f.hook
	f.mu.Unlock()
	if hook != nil {
		if err := hook(op, path); err != nil {
			return err
		}
	}
	step := f.Plan.Enter(faults.Store, string(op))
	return step.Run(ErrInjected, func() error { return call(step) })
}

// Open implements store.Store.
func (f *Faulty) Open(ctx context.Context, path string, size int64) (store.File, error) {
	var file store.File
	err := f.do(Open, path, func(faults.Step) (err error) {
		file, err = f.Store.Open(ctx, path, size)
		return err
	})
	if err == nil {
		return &faultyFile{File: file, owner: f, path: path}, nil
	}
	if file != nil {
		_ = file.Close() // it was never read
	}
	return nil, err
}

// Create implements store.Store.
func (f *Faulty) Create(ctx context.Context, path string) (store.Upload, error) {
	var upload store.Upload
	err := f.do(Create, path, func(faults.Step) (err error) {
		upload, err = f.Store.Create(ctx, path)
		return err
	})
	if err == nil {
		return &faultyUpload{Upload: upload, owner: f, path: path}, nil
	}
	if upload != nil {
		f.orphan(upload)
	}
	return nil, err
}

// PutNew implements store.Store.
func (f *Faulty) PutNew(ctx context.Context, path string, data []byte) error {
	return f.do(Create, path, func(faults.Step) error { return f.Store.PutNew(ctx, path, data) })
}

// Delete implements store.Store.
func (f *Faulty) Delete(ctx context.Context, path string) error {
	return f.do(Delete, path, func(faults.Step) error { return f.Store.Delete(ctx, path) })
}

// DeleteAll implements store.Store. When it falls short it deletes some of the files.
func (f *Faulty) DeleteAll(ctx context.Context, folder string) error {
	return f.do(Delete, folder, func(step faults.Step) error {
		entries, err := f.someEntries(ctx, folder, step)
		if err == nil && step.Kind != faults.Short {
			return f.Store.DeleteAll(ctx, folder)
		}
		for _, entry := range entries {
			err = errors.Join(err, f.Store.Delete(ctx, entry.Path))
		}
		return err
	})
}

// List implements store.Store.
func (f *Faulty) List(ctx context.Context, folder string, visit func(store.Entry) error) error {
	return f.do(List, folder, func(step faults.Step) error {
		entries, err := f.someEntries(ctx, folder, step)
		for i := 0; i < len(entries) && err == nil; i++ {
			err = visit(entries[i])
		}
		return err
	})
}

func (f *Faulty) someEntries(ctx context.Context, folder string, step faults.Step) (entries []store.Entry, err error) {
	err = f.Store.List(ctx, folder, func(entry store.Entry) error {
		entries = append(entries, entry)
		return nil
	})
	return entries[:step.Share(len(entries))], err
}

// ListUploads implements store.Store.
func (f *Faulty) ListUploads(ctx context.Context, folder string) (uploads []store.Unfinished, err error) {
	err = f.do(List, folder, func(faults.Step) (err error) {
		uploads, err = f.Store.ListUploads(ctx, folder)
		return err
	})
	return uploads, err
}

// AbortUpload implements store.Store.
func (f *Faulty) AbortUpload(ctx context.Context, upload store.Unfinished) error {
	return f.do(Delete, upload.Path, func(faults.Step) error { return f.Store.AbortUpload(ctx, upload) })
}

type faultyFile struct {
	store.File
	owner *Faulty
	path  string
}

// ReadAt does not own up to falling short, which only checksums can then tell.
func (f *faultyFile) ReadAt(ctx context.Context, p []byte, offset int64) error {
	short := false
	err := f.owner.do(Read, f.path, func(step faults.Step) error {
		n := step.Share(len(p))
		clear(p[n:])
		err := f.File.ReadAt(ctx, p[:n], offset)
		short = err == nil && step.Kind == faults.Short
		return err
	})
	if short {
		return nil
	}
	return err
}

type faultyUpload struct {
	store.Upload
	owner *Faulty
	path  string
}

func (u *faultyUpload) Write(p []byte) (n int, err error) {
	err = u.owner.do(Write, u.path, func(step faults.Step) (err error) {
		n, err = u.Upload.Write(p[:step.Share(len(p))])
		return err
	})
	return n, err
}

func (u *faultyUpload) Finish() error {
	err := u.owner.do(Finish, u.path, func(faults.Step) error { return u.Upload.Finish() })
	if err != nil {
		u.Abort()
	}
	return err
}

func (u *faultyUpload) Abort() {
	if u.owner.Plan.Crashed() {
		u.owner.orphan(u.Upload)
	} else {
		u.Upload.Abort()
	}
}

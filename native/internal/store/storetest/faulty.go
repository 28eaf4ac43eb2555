package storetest

import (
	"context"
	"slices"
	"sync"

	"lakeio/native/internal/errs"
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

	mu     sync.Mutex
	hook   Hook
	counts map[Op]int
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

func (f *Faulty) before(op Op, path string) error {
	f.mu.Lock()
	f.counts[op]++
	hook := f.hook
	f.mu.Unlock()
	if hook == nil {
		return nil
	}
	return hook(op, path)
}

// Open implements store.Store.
func (f *Faulty) Open(ctx context.Context, path string, size int64) (store.File, error) {
	if err := f.before(Open, path); err != nil {
		return nil, err
	}
	file, err := f.Store.Open(ctx, path, size)
	if err != nil {
		return nil, err
	}
	return &faultyFile{File: file, owner: f, path: path}, nil
}

// Create implements store.Store.
func (f *Faulty) Create(ctx context.Context, path string) (store.Upload, error) {
	if err := f.before(Create, path); err != nil {
		return nil, err
	}
	upload, err := f.Store.Create(ctx, path)
	if err != nil {
		return nil, err
	}
	return &faultyUpload{Upload: upload, owner: f, path: path}, nil
}

// PutNew implements store.Store.
func (f *Faulty) PutNew(ctx context.Context, path string, data []byte) error {
	if err := f.before(Create, path); err != nil {
		return err
	}
	return f.Store.PutNew(ctx, path, data)
}

// Delete implements store.Store.
func (f *Faulty) Delete(ctx context.Context, path string) error {
	if err := f.before(Delete, path); err != nil {
		return err
	}
	return f.Store.Delete(ctx, path)
}

// DeleteAll implements store.Store.
func (f *Faulty) DeleteAll(ctx context.Context, folder string) error {
	if err := f.before(Delete, folder); err != nil {
		return err
	}
	return f.Store.DeleteAll(ctx, folder)
}

// List implements store.Store.
func (f *Faulty) List(ctx context.Context, folder string, visit func(store.Entry) error) error {
	if err := f.before(List, folder); err != nil {
		return err
	}
	return f.Store.List(ctx, folder, visit)
}

// ListUploads implements store.Store.
func (f *Faulty) ListUploads(ctx context.Context, folder string) ([]store.Unfinished, error) {
	if err := f.before(List, folder); err != nil {
		return nil, err
	}
	return f.Store.ListUploads(ctx, folder)
}

// AbortUpload implements store.Store.
func (f *Faulty) AbortUpload(ctx context.Context, upload store.Unfinished) error {
	if err := f.before(Delete, upload.Path); err != nil {
		return err
	}
	return f.Store.AbortUpload(ctx, upload)
}

type faultyFile struct {
	store.File
	owner *Faulty
	path  string
}

func (f *faultyFile) ReadAt(ctx context.Context, p []byte, offset int64) error {
	if err := f.owner.before(Read, f.path); err != nil {
		return err
	}
	return f.File.ReadAt(ctx, p, offset)
}

type faultyUpload struct {
	store.Upload
	owner *Faulty
	path  string
}

func (u *faultyUpload) Write(p []byte) (int, error) {
	if err := u.owner.before(Write, u.path); err != nil {
		return 0, err
	}
	return u.Upload.Write(p)
}

func (u *faultyUpload) Finish() error {
	if err := u.owner.before(Finish, u.path); err != nil {
		u.Abort()
		return err
	}
	return u.Upload.Finish()
}

package store

import (
	"context"
	"crypto/rand"
	"errors"
	"path"
	"strconv"
	"strings"

	"github.com/colinmarc/hdfs/v2"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/parallel"
)

// hdfsUpload fills one part while the one before is sent. The draft belongs to that task until it
// has been waited for.
type hdfsUpload struct {
	ctx   context.Context
	stop  context.CancelFunc
	draft hdfsDraft

	filling *part
	sending *parallel.Task
	err     error // set once the upload has ended, in any way
}

func (s *hdfsStore) Create(ctx context.Context, name string) (Upload, error) {
	target, err := s.resolve(ctx, name)
	if err != nil {
		return nil, err
	}
	return s.upload(ctx, target, func(token string) string { return target + "." + token + ".tmp" }), nil
}

func (s *hdfsStore) CreateStaged(ctx context.Context, name string) (StagedUpload, error) {
	target, err := s.resolve(ctx, name)
	if err != nil {
		return nil, err
	}
	return s.upload(ctx, target, func(token string) string { return pendingName(target, token) }), nil
}

func (s *hdfsStore) upload(ctx context.Context, target string, naming func(token string) string) *hdfsUpload {
	u := &hdfsUpload{draft: hdfsDraft{store: s, target: target, naming: naming}, filling: newPart(s.budget)}
	u.ctx, u.stop = context.WithCancel(ctx)
	return u
}

func (u *hdfsUpload) Write(p []byte) (int, error) {
	for written := 0; ; {
		if err := u.check(); err != nil || written == len(p) {
			return written, err
		}
		if n := min(firstPartSize-int(u.filling.size), len(p)-written); n > 0 {
			u.filling.append(p[written : written+n])
			written += n
			continue
		}
		if err := u.wait(); err != nil {
			return written, u.end(err)
		}
		full := u.filling
		u.filling = newPart(u.draft.store.budget)
		u.sending = parallel.Go(func() error {
			defer full.release()
			return u.draft.send(u.ctx, full, false)
		})
	}
}

func (u *hdfsUpload) Finish() error {
	d := &u.draft
	return u.complete(func() error { return d.store.rename(u.ctx, d.name, d.target, d.id) })
}

func (u *hdfsUpload) Stage() (Pending, error) {
	if err := u.complete(func() error { return nil }); err != nil {
		return Pending{}, err
	}
	return Pending{Token: u.draft.token, Upload: new(strconv.FormatUint(u.draft.id, 10))}, nil
}

func (u *hdfsUpload) Abort() {
	if u.err == nil {
		_ = u.end(errUploadEnded)
	}
}

// complete closes the draft, and then publishes it.
func (u *hdfsUpload) complete(publish func() error) error {
	if err := u.check(); err != nil {
		return err
	}
	err := u.wait()
	if err == nil {
		err = u.draft.send(u.ctx, u.filling, true)
	}
	if err == nil {
		err = publish()
	}
	return u.end(err)
}

func (u *hdfsUpload) check() error {
	if err := cancelled(u.ctx); err != nil && u.err == nil {
		return u.end(err)
	}
	return u.err
}

func (u *hdfsUpload) wait() error {
	if u.sending == nil {
		return nil
	}
	return u.sending.Wait()
}

func (u *hdfsUpload) end(failure error) error {
	u.stop()
	_ = u.wait() // it has succeeded, or failure says why not
	u.filling.release()
	if u.err = failure; failure == nil {
		u.err = errUploadEnded
	} else {
		u.draft.discard(u.ctx)
	}
	return failure
}

// rename replaces target. If the source is gone, the id tells whether an earlier request moved it.
func (s *hdfsStore) rename(ctx context.Context, source, target string, id uint64) error {
	return s.call(ctx, "write", target, func(link *hdfsLink) error {
		err := link.client.Rename(source, target)
		if err == nil || isTransient(err) {
			return err
		}
		switch info, statErr := link.client.Stat(target); {
		case unlessAbsent(statErr) != nil:
			return statErr
		case statErr == nil && fileID(info) == id:
			return nil
		case statErr == nil && info.IsDir():
			return notRegular(s.uri(target))
		case isAbsent(err):
			return errs.New(errs.NotFound, "the temporary form of %s is gone; write it again", s.uri(target))
		default:
			return err
		}
	})
}

func (s *hdfsStore) Publish(ctx context.Context, name string, p Pending) error {
	target, err := s.resolve(ctx, name)
	if err != nil {
		return err
	}
	if p.Upload == nil || strings.Contains(p.Token, "/") {
		return errNotPending
	}
	id, err := strconv.ParseUint(*p.Upload, 10, 64)
	if err != nil {
		return errNotPending
	}
	return s.rename(ctx, pendingName(target, p.Token), target, id)
}

func (s *hdfsStore) Sweep(ctx context.Context, folder string, names []string) {
	prefix, err := folderPrefix(folder)
	if err != nil {
		return
	}
	entries, _ := s.readFolder(ctx, path.Join(s.root, prefix))
	isDoomed := pendingOf(names)
	_ = parallel.Each(len(entries), deleteWorkers, func(i int) error {
		if name := entries[i].Name(); isDoomed(name) {
			_ = s.Delete(ctx, prefix+name)
		}
		return nil
	})
}

var errClaimed = errors.New("another writer is creating it")

// PutNew cannot simply rename, because the client's rename replaces a file. But no rename replaces
// a folder that holds something. So each writer puts its file in a folder, and tries to move that
// to one agreed name: the claim. Anyone who sees a file in the claim, and after that sees no
// target, moves the file there. Only the one file in the claim can become the target, so none is
// replaced, and a writer that dies holds up no other.
func (s *hdfsStore) PutNew(ctx context.Context, name string, data []byte) error {
	target, err := s.resolve(ctx, name)
	if err != nil {
		return err
	}
	own, claim := target+"."+rand.Text()[:10]+".tmp", target+".claim.tmp"
	u := s.upload(ctx, target, func(token string) string { return path.Join(own, token) })
	defer func() {
		if u.draft.token == "" {
			return
		}
		s.tidy(ctx, func(client *hdfs.Client) error {
			err := errors.Join(client.RemoveAll(own), unlessAbsent(client.Remove(path.Join(claim, u.draft.token))))
			_ = client.Remove(claim) // unless another's file is in it
			return err
		})
	}()
	if _, err := u.Write(data); err != nil {
		return err
	}
	return u.complete(func() error {
		return s.call(ctx, "write", target, func(link *hdfsLink) error {
			winner, err := settleClaim(link.client, own, claim, target)
			if err == nil && winner != u.draft.id {
				return alreadyExists(s.uri(target))
			}
			return err
		})
	})
}

// settleClaim returns the id of the file that has become the target.
func settleClaim(client *hdfs.Client, own, claim, target string) (uint64, error) {
	// This fails if the claim is taken, or was ours already. What follows is right in each case.
	if err := client.Rename(own, claim); err != nil && isTransient(err) {
		return 0, err
	}
	claimed, err := client.ReadDir(claim)
	if unlessAbsent(err) != nil {
		return 0, err
	}
	info, err := client.Stat(target)
	if isAbsent(err) && len(claimed) > 0 {
		if err := client.Rename(path.Join(claim, claimed[0].Name()), target); err != nil && isTransient(err) {
			return 0, err
		}
		info, err = client.Stat(target)
	}
	if isAbsent(err) {
		return 0, errClaimed
	} else if err != nil {
		return 0, err
	}
	return fileID(info), nil
}

package store

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/parallel"
)

// Stager is a store for files that no catalog lists, and that must therefore stay out of sight
// until their job has succeeded. On a disk and in HDFS such a pending file has a hidden name. In S3,
// which cannot rename, it is a multipart upload that has not been completed.
type Stager interface {
	Store

	// CreateStaged is Create for a file that may be left pending.
	CreateStaged(ctx context.Context, path string) (StagedUpload, error)

	// Publish makes a pending file appear, from any process.
	Publish(ctx context.Context, path string, p Pending) error

	// Sweep removes, as far as it can, every pending file that was to take one of these names.
	Sweep(ctx context.Context, folder string, names []string)
}

// StagedUpload is an Upload that can end in a third way.
type StagedUpload interface {
	Upload

	// Stage returns when the bytes are durable, but not visible. After it Abort does nothing.
	Stage() (Pending, error)
}

// Pending identifies one staged upload of a path. It holds no secret.
type Pending struct {
	Token  string                 `json:"token"`
	Upload *string                `json:"upload,omitempty"`
	Parts  []*types.CompletedPart `json:"parts,omitempty"`
}

const (
	pendingSuffix = ".pending"
	sweepWorkers  = 32
)

// IsPending reports whether a name on a disk is that of a pending file.
func IsPending(name string) bool {
	return strings.HasPrefix(name, ".") && strings.HasSuffix(name, pendingSuffix)
}

func pendingName(target, token string) string {
	return filepath.Join(filepath.Dir(target), "."+filepath.Base(target)+"."+token+pendingSuffix)
}

// pendingOf returns a test for the pending files that were to take one of these names.
func pendingOf(names []string) func(name string) bool {
	targets := map[string]bool{}
	for _, name := range names {
		targets[name] = true
	}
	return func(name string) bool {
		token := strings.LastIndexByte(strings.TrimSuffix(name, pendingSuffix), '.')
		return IsPending(name) && token > 0 && targets[name[1:token]]
	}
}

type localStaged struct {
	*localUpload
	token string
}

func (s *local) CreateStaged(ctx context.Context, path string) (StagedUpload, error) {
	token := rand.Text()[:10]
	upload, err := s.createAs(ctx, path, func(target string) string { return pendingName(target, token) })
	if err != nil {
		return nil, err
	}
	return localStaged{upload, token}, nil
}

func (u localStaged) Stage() (Pending, error) {
	return Pending{Token: u.token}, u.publish(func(_, _ string) error { return nil })
}

func (s *local) Publish(ctx context.Context, path string, p Pending) error {
	target, err := s.resolve(ctx, path)
	if err != nil {
		return err
	}
	if strings.Contains(p.Token, "/") {
		return errNotPending
	}
	err = os.Rename(pendingName(target, p.Token), target)
	if isMissing(err) {
		return errs.New(errs.NotFound, "the staged form of %s is gone; if it was written on another machine, "+
			"use a folder that all of them share", target)
	} else if err != nil {
		return diskError("write", target, err)
	}
	return diskError("sync", filepath.Dir(target), syncFolder(filepath.Dir(target)))
}

var errNotPending = errs.New(errs.InvalidInput, "the staged file is not one that a writer prepared in this store; pass it unchanged")

func (s *local) Sweep(_ context.Context, folder string, names []string) {
	isDoomed := pendingOf(names)
	entries, _ := os.ReadDir(s.Location(folder))
	for _, entry := range entries {
		if isDoomed(entry.Name()) {
			_ = os.Remove(filepath.Join(s.Location(folder), entry.Name()))
		}
	}
}

func (s *s3Store) CreateStaged(ctx context.Context, path string) (StagedUpload, error) {
	upload, err := s.Create(ctx, path)
	staged, _ := upload.(StagedUpload)
	return staged, err
}

func (u *s3Upload) Stage() (Pending, error) {
	if err := u.check(); err != nil {
		return Pending{}, err
	}
	u.sendPart(0)
	u.wait()
	if err := u.check(); err != nil {
		return Pending{}, err
	}
	return Pending{Token: u.token, Upload: u.id, Parts: u.parts}, u.end(nil)
}

func (s *s3Store) Publish(ctx context.Context, path string, p Pending) error {
	key, err := s.resolve(ctx, path)
	if err != nil {
		return err
	}
	if p.Upload == nil || len(p.Parts) == 0 || slices.Contains(p.Parts, nil) {
		return errNotPending
	}
	return (&s3Upload{store: s, key: key, token: p.Token, ctx: ctx, id: p.Upload, parts: p.Parts}).complete()
}

// Sweep asks for each key, because MinIO lists no uploads under a shorter prefix.
func (s *s3Store) Sweep(ctx context.Context, folder string, names []string) {
	prefix, err := folderPrefix(folder)
	if err != nil {
		return
	}
	_ = parallel.Each(len(names), sweepWorkers, func(i int) error {
		key := s.prefix + prefix + names[i]
		var reply *s3.ListMultipartUploadsOutput
		err := s.retry(ctx, "list", key, func(bool) (err error) {
			reply, err = s.client.ListMultipartUploads(ctx, &s3.ListMultipartUploadsInput{Bucket: &s.bucket, Prefix: &key})
			return err
		})
		if err != nil {
			return err
		}
		for _, upload := range reply.Uploads {
			if aws.ToString(upload.Key) == key {
				(&s3Upload{store: s, key: key, ctx: ctx, id: upload.UploadId}).abortParts()
			}
		}
		return nil
	})
}

package plain

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/parallel"
	"lakeio/native/internal/store"
)

// Mode says what a job does about the files that are in its folder already.
type Mode string

// The modes.
const (
	Create    Mode = "create" // there must be none
	Append    Mode = "append"
	Overwrite Mode = "overwrite"
)

const (
	successMarker = "_SUCCESS"
	undoTime      = time.Minute
)

// Job is the end of a write of many files to one folder.
type Job struct {
	URI  string `json:"uri"`
	Mode Mode   `json:"mode"`

	// Writes are the files of the attempts that won.
	Writes []Staged `json:"writes"`

	// Names are those of all files that an attempt may have staged. They must be this job's alone.
	Names []string `json:"names"`
}

// Check refuses a job that Publish would refuse now.
func (s *Session) Check(ctx context.Context, job Job) error {
	_, _, err := s.survey(ctx, job)
	return err
}

// survey returns the job's folder, and the files under it.
func (s *Session) survey(ctx context.Context, job Job) (place, []store.Entry, error) {
	if !slices.Contains([]Mode{Create, Append, Overwrite}, job.Mode) {
		return place{}, nil, errs.New(errs.InvalidInput, "there is no mode %q; use create, append or overwrite", job.Mode)
	}
	folder, err := s.locate(ctx, job.URI, store.ListLinks)
	if err != nil {
		return folder, nil, err
	}
	size, entries, err := folder.inspect(ctx)
	entries = slices.DeleteFunc(entries, func(e store.Entry) bool { return store.IsPending(e.Path) })
	nested := slices.IndexFunc(entries, func(e store.Entry) bool { return holdsRows(e) && strings.Contains(e.Path, "/") })
	switch {
	case err != nil:
	case job.Mode == Create && (size >= 0 || len(entries) > 0):
		err = errs.New(errs.AlreadyExists, "%s already exists; append to it, overwrite it, or write elsewhere", folder)
	case size >= 0:
		err = errs.New(errs.InvalidInput, "%s is a file, and a job writes a folder; delete it, or write elsewhere", folder)
	case job.Mode == Append && nested >= 0:
		err = errs.New(errs.InvalidInput, "%s has rows in subfolders, such as %s, and files beside those could not be read with them; "+
			"append to a subfolder", folder, entries[nested].Path)
	}
	return folder, entries, err
}

// Publish makes the job's files appear, and only then deletes what an overwrite replaces. If some
// cannot appear, it takes back the others. Either way it discards what the job's attempts staged.
func (s *Session) Publish(ctx context.Context, job Job) error {
	defer s.Discard(ctx, job)
	folder, old, err := s.survey(ctx, job)
	if err != nil {
		return err
	}
	files, taken := make([]place, len(job.Writes)), topNames(old)
	for i, write := range job.Writes {
		name := path.Base(write.URI)
		if _, exists := taken[name]; exists {
			return errs.New(errs.AlreadyExists, "%s already exists; give the files of each job new names", write.URI)
		}
		if files[i] = folder.child(name); files[i].String() != write.URI {
			return errs.New(errs.InvalidInput, "%s was not staged in %s; publish it with its own folder", write.URI, folder)
		}
	}
	err = parallel.Each(len(files), requestWorkers, func(i int) error {
		return folder.store.Publish(ctx, files[i].path, job.Writes[i].Pending)
	})
	if err == nil {
		err = markSuccess(ctx, folder)
	}
	if err != nil {
		return s.undo(ctx, job, files, err)
	}
	if delete(taken, successMarker); job.Mode != Overwrite {
		return nil
	}
	// Stopping halfway would leave old rows beside the new.
	if err := folder.remove(context.WithoutCancel(ctx), taken); err != nil {
		return fmt.Errorf("the new files are in %s, but some of the old ones are still beside them; overwrite it again: %w", folder, err)
	}
	return nil
}

// topNames returns the names directly in a folder, and for each whether it is a folder.
func topNames(entries []store.Entry) map[string]bool {
	names := map[string]bool{}
	for _, e := range entries {
		name, _, isFolder := strings.Cut(e.Path, "/")
		names[name] = names[name] || isFolder
	}
	return names
}

func (p place) remove(ctx context.Context, isFolder map[string]bool) error {
	names := slices.Collect(maps.Keys(isFolder))
	return parallel.Each(len(names), requestWorkers, func(i int) error {
		doomed := p.child(names[i]).path
		if isFolder[names[i]] {
			if err := p.store.DeleteAll(ctx, doomed); err != nil {
				return err
			}
		}
		return p.store.Delete(ctx, doomed) // in S3 a name can be both
	})
}

func markSuccess(ctx context.Context, folder place) error {
	upload, err := folder.store.Create(ctx, folder.child(successMarker).path)
	if err != nil {
		return err
	}
	return upload.Finish()
}

// undo discards first, so that a request that is still on its way cannot publish a file afterwards.
func (s *Session) undo(ctx context.Context, job Job, files []place, cause error) error {
	s.Discard(ctx, job)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTime)
	defer cancel()
	err := parallel.Each(len(files), requestWorkers, func(i int) error { return files[i].store.Delete(ctx, files[i].path) })
	if err != nil {
		return errs.New(errs.CommitUnknown, "%w; some of the job's files, named like %s, may be visible: delete them", cause, files[0])
	}
	return cause
}

// Discard removes what the job's attempts have staged, as far as it can, even if ctx has ended.
func (s *Session) Discard(ctx context.Context, job Job) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTime)
	defer cancel()
	if folder, err := s.locate(ctx, job.URI, store.ListLinks); err == nil {
		folder.store.Sweep(ctx, folder.path, job.Names)
	}
}

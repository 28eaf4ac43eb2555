package backup

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"lakeio/native/internal/store"
)

const (
	stampLayout = "20060102T150405.000000Z"
	extension   = ".catalog.jsonl.gz"
	// An upload of this age is from a process that was killed.
	abandonedAge = 24 * time.Hour
)

// Stamp spells a time so that names sort by it.
func Stamp(t time.Time) string { return t.UTC().Format(stampLayout) }

// Folder holds backups under names that give their time and their warehouse. It passes over all
// other files, and so over the backups of other lakes.
type Folder struct {
	Store store.Store
	Path  string
	// Warehouse is an id, or "" to find the backups of any.
	Warehouse string
}

// Entry is a backup in a folder.
type Entry struct {
	Path string
	Time time.Time
}

// PathAt returns the path for a new backup.
func (f Folder) PathAt(t time.Time) string {
	return path.Join(f.Path, fmt.Sprintf("%s-%.8s%s", Stamp(t), f.Warehouse, extension))
}

// parse recognises a backup, and its temporary file, which is not whole.
func (f Folder) parse(file string) (e Entry, ours, whole bool) {
	name, rest, found := strings.Cut(path.Base(file), extension)
	stamp, warehouse, _ := strings.Cut(name, "-")
	t, err := time.Parse(stampLayout, stamp)
	ours = found && err == nil && path.Dir(file) == path.Clean(f.Path) &&
		(f.Warehouse == "" || warehouse == fmt.Sprintf("%.8s", f.Warehouse)) && (rest == "" || strings.HasSuffix(rest, ".tmp"))
	return Entry{file, t}, ours, rest == ""
}

// List returns the backups, newest first.
func (f Folder) List(ctx context.Context) ([]Entry, error) {
	backups, _, err := f.list(ctx)
	return backups, err
}

func (f Folder) list(ctx context.Context) (backups, temporary []Entry, err error) {
	err = f.Store.List(ctx, f.Path, func(file store.Entry) error {
		if e, ours, whole := f.parse(file.Path); ours && whole {
			backups = append(backups, e)
		} else if ours {
			temporary = append(temporary, e)
		}
		return nil
	})
	slices.SortFunc(backups, func(a, b Entry) int { return b.Time.Compare(a.Time) })
	return backups, temporary, err
}

// Prune deletes all but so many of the backups taken up to now, and what killed ones have left.
func (f Folder) Prune(ctx context.Context, now time.Time, keep int) error {
	backups, temporary, err := f.list(ctx)
	if err != nil {
		return err
	}
	backups = slices.DeleteFunc(backups, func(e Entry) bool { return e.Time.After(now) })
	temporary = slices.DeleteFunc(temporary, func(e Entry) bool { return now.Sub(e.Time) < abandonedAge })
	for _, e := range slices.Concat(backups[min(keep, len(backups)):], temporary) {
		err = cmp.Or(err, f.Store.Delete(ctx, e.Path))
	}
	uploads, listing := f.Store.ListUploads(ctx, f.Path)
	for _, upload := range uploads {
		if e, ours, _ := f.parse(upload.Path); ours && now.Sub(e.Time) >= abandonedAge {
			err = cmp.Or(err, f.Store.AbortUpload(ctx, upload))
		}
	}
	return cmp.Or(err, listing)
}

package catalog

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"lakeio/native/internal/errs"
)

// ErrStale is in the chain of an errs.Conflict that goes away if the caller reads the table again.
var ErrStale = errors.New("read the table again, and repeat the operation")

func (t *Table) stale(format string, args ...any) error {
	return errs.New(errs.Conflict, "nothing was committed to the table %q, because %s; %w",
		t.Name, fmt.Sprintf(format, args...), ErrStale)
}

// StagedWrite is a registered write whose files are all durable. Like File, it has a JSON form
// whose keys never change.
type StagedWrite struct {
	Table             TableID           `json:"table"`
	Write             WriteID           `json:"write"`
	DefinitionVersion DefinitionVersion `json:"definition_version"`
	// Runs apply in this order. A run is one or more files of one partition and bucket, with
	// disjoint, ascending keys. Its bucket count need not be the table's.
	Runs [][]File `json:"runs"`
	// Changelog replays the write's changes, and may name files of Runs. The snapshot keeps it if
	// every write that has runs gives one, and is taken for it even if there are no runs.
	Changelog []File `json:"changelog,omitempty"`
}

// Change is all that one commit does to one table.
type Change struct {
	Table TableID
	// Operation defaults to OperationWrite.
	Operation Operation
	// Writes are all published, and their runs appended in order. There is at least one, which
	// makes the change safe to repeat. It need have no runs.
	Writes []StagedWrite
	// Rewrites put outputs in the place of their inputs. An output belongs to Writes[0], unless it
	// is a moved input, and has that write's definition version unless it states one.
	Rewrites []CompactionGroup
	// Remove holds files as they were listed. If one is no longer live, that is an errs.Conflict.
	Remove []File
	// RemoveAll removes whatever is live in these partitions before the commit, and never conflicts.
	RemoveAll *Selector

	// ReadAt gives ErrStale if a later snapshot is anything but a compaction.
	ReadAt *SnapshotID
	// ReadVersion, unless it is 0, gives ErrStale if it is no longer the current definition.
	ReadVersion DefinitionVersion
	// Define becomes definition ReadVersion+1, which the snapshot has and the writes may use.
	Define json.RawMessage

	// Once, unless it is "", is recorded like a mark. If it is already, that gives ErrStale.
	Once WriteID
	// Marks are recorded as writes that this change committed, unless an earlier one did. They are
	// never registered, so vacuum cannot give them up.
	Marks []WriteID

	// Gate names the owner of the table's gate, if the caller holds it. Success releases it.
	Gate WriteID
	// WholeChangelog says that the writes' changelog files, even if there are none, tell all that
	// the snapshot changes. So a write whose runs only restate the rows of another needs none.
	WholeChangelog bool
}

// onlyWrites reports a change whose writes do not depend on each other, or on the table's state.
func (c *Change) onlyWrites() bool {
	return len(c.Rewrites) == 0 && len(c.Remove) == 0 && c.RemoveAll == nil &&
		c.ReadAt == nil && c.ReadVersion == 0 && !c.WholeChangelog
}

// prepare checks all that does not depend on the table.
func (c *Change) prepare() (*tableCommit, error) {
	if err := cmp.Or(c.Table.check(), c.checkSettings()); err != nil {
		return nil, err
	}
	commit := &tableCommit{Change: c, staged: make(map[WriteID]*StagedWrite, len(c.Writes))}
	added, removed := pathSet{}, pathSet{}
	for i := range c.Writes {
		write := &c.Writes[i]
		if commit.staged[write.Write] != nil {
			continue
		}
		if err := write.check(c.Table, added); err != nil {
			return nil, err
		}
		commit.staged[write.Write] = write
		commit.ids = append(commit.ids, write.Write)
	}
	for i := range c.Rewrites {
		if err := c.Rewrites[i].check(removed, added); err != nil {
			return nil, err
		}
	}
	return commit, removed.add(c.Remove)
}

func (c *Change) checkSettings() error {
	switch {
	case c.Operation != "" && !slices.Contains(operations, c.Operation):
		return errs.New(errs.InvalidInput, "the operation %.80q is not one of %q", c.Operation, operations)
	case len(c.Writes) == 0:
		return errs.New(errs.InvalidInput, "a change needs at least one write")
	case c.ReadAt != nil && *c.ReadAt < 0:
		return errs.New(errs.InvalidInput, "a change must name the snapshot that it read by its id")
	case c.Define == nil:
		return nil
	case c.ReadVersion == 0:
		return errs.New(errs.InvalidInput, "a change with a new definition must name the version that it read")
	default:
		return checkDefinition(c.Define, 0)
	}
}

func (w *StagedWrite) check(table TableID, paths pathSet) error {
	if err := w.Write.check(); err != nil {
		return err
	}
	if w.Table != "" && w.Table != table {
		return errs.New(errs.InvalidInput, "the write %s belongs to the table %.80q, not to %s", w.Write, w.Table, table)
	}
	for _, run := range w.Runs {
		if len(run) == 0 {
			return errs.New(errs.InvalidInput, "the write %s has a run with no files", w.Write)
		}
		if err := paths.addBucket(run, &run[0]); err != nil {
			return err
		}
	}
	return pathSet{}.add(w.Changelog)
}

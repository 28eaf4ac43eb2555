package catalog

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"

	"lakeio/native/internal/errs"
)

// TableID is a UUID in lower case. It is never reused, and names the table's folder.
type TableID string

// WriteID identifies a write or a compaction within its table. It has 1 to 64 ASCII letters,
// digits, hyphens and underscores, so it is safe in a file name.
type WriteID string

// SnapshotID counts a table's commits from 1. Snapshot 0 is the empty table.
type SnapshotID int64

// Latest asks for a table's last snapshot.
const Latest SnapshotID = -1

// DefinitionVersion counts a table's definitions from 1.
type DefinitionVersion int64

// PartitioningID says which of a table's partitionings a partition value belongs to.
type PartitioningID int64

// MaxNameBytes limits the name of a database, and that of a table.
const MaxNameBytes = 255

const maxWriteIDBytes = 64

// NewWriteID returns a random id.
func NewWriteID() WriteID { return WriteID(uuid.NewString()) }

// MarkID returns the id under which a commit's name, which may be any text, is recorded.
func MarkID(name string) WriteID {
	digest := sha256.Sum256([]byte(name))
	return WriteID("mark_" + hex.EncodeToString(digest[:20]))
}

func (id TableID) check() error {
	if parsed, err := uuid.Parse(string(id)); err != nil || parsed.String() != string(id) {
		return errs.New(errs.InvalidInput, "the table id %.80q is not a UUID in lower case", id)
	}
	return nil
}

func (id WriteID) check() error {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	if id == "" || len(id) > maxWriteIDBytes || strings.Trim(string(id), allowed) != "" {
		return errs.New(errs.InvalidInput,
			"the write id %.80q must have 1 to %d letters, digits, hyphens and underscores", id, maxWriteIDBytes)
	}
	return nil
}

// checkText admits only what both databases store unchanged and can index.
func checkText(what, text string, maxBytes int) error {
	switch {
	case text == "" || len(text) > maxBytes:
		return errs.New(errs.InvalidInput, "the %s %.80q must have 1 to %d bytes, not %d", what, text, maxBytes, len(text))
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return errs.New(errs.InvalidInput, "the %s %.80q must be UTF-8 with no NUL", what, text)
	default:
		return nil
	}
}

func checkDatabaseName(name string) error { return checkText("database name", name, MaxNameBytes) }

// Name is the name of a table. Case matters.
type Name struct {
	Database string
	Table    string
}

func (n Name) String() string { return n.Database + "." + n.Table }

func (n Name) check() error {
	if err := checkDatabaseName(n.Database); err != nil {
		return err
	}
	return checkText("table name", n.Table, MaxNameBytes)
}

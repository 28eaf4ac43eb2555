package lakeio

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/plain"
	"lakeio/native/internal/schema"
)

// ParquetFiles reads and writes sets of Parquet files that belong to no lake, for an engine that
// spreads the work over tasks. docs/parquet.md has the rules. It holds nothing to close.
type ParquetFiles struct {
	Access

	// Shared is as in Config. Those with equal Access also share their connections.
	Shared bool `json:"shared"`
}

type (
	// ParquetSource names files, folders or patterns.
	ParquetSource = plain.Source
	// ParquetSizing says how large splits are.
	ParquetSizing = plain.Sizing
	// ParquetSplit is a part of a read. Its JSON form is self-contained and holds no secret.
	ParquetSplit = plain.Split
	// StagedParquet is a file that a ParquetWriter has prepared, with a JSON form likewise.
	StagedParquet = plain.Staged
	// ParquetJob is the end of a write of many files to one folder. Its mode is "create", "append"
	// or "overwrite".
	ParquetJob = plain.Job
)

// sessionIdleTime is how long a shared session waits for its next user.
const sessionIdleTime = time.Minute

type sharedSession struct {
	*plain.Session
	users int
	idle  *time.Timer
}

var sharedSessions = struct {
	sync.Mutex
	byAccess map[[sha256.Size]byte]*sharedSession
}{byAccess: map[[sha256.Size]byte]*sharedSession{}}

// session returns a session, and the function that gives it back.
func (p ParquetFiles) session() (*plain.Session, func(), error) {
	resources, config, err := p.resolve(p.Shared)
	if err != nil {
		return nil, nil, classify(err)
	}
	fresh := plain.NewSession(resources, config)
	if !p.Shared {
		return fresh, fresh.Close, nil
	}
	access, _ := json.Marshal(p.Access) // maps of strings always can be
	key, all := sha256.Sum256(access), &sharedSessions
	all.Lock()
	defer all.Unlock()
	s := all.byAccess[key]
	if s == nil {
		s = &sharedSession{Session: fresh}
		s.idle = time.AfterFunc(sessionIdleTime, func() {
			all.Lock()
			defer all.Unlock()
			if s.users == 0 && all.byAccess[key] == s {
				delete(all.byAccess, key)
				s.Close()
			}
		})
		all.byAccess[key] = s
	}
	s.users++
	return s.Session, func() {
		all.Lock()
		defer all.Unlock()
		s.users--
		s.idle.Reset(sessionIdleTime)
	}, nil
}

func (p ParquetFiles) do(work func(*plain.Session) error) (err error) {
	s, release, err := p.session()
	if err != nil {
		return err
	}
	defer func() {
		release()
		err = classify(err)
	}()
	defer errs.Recover(&err)
	return work(s)
}

// stream is do for a reader, which gives the session back when it ends.
func (p ParquetFiles) stream(open func(s *plain.Session, release func()) (*Reader, error)) (_ *Reader, err error) {
	s, release, err := p.session()
	if err != nil {
		return nil, err
	}
	defer func() {
		if err = classify(err); err != nil {
			release()
		}
	}()
	defer errs.Recover(&err)
	return open(s, release)
}

// Describe returns the columns that all the files can be read as: those in the first so many
// footers, or in all if that is negative, and those that folders named name=value set.
func (p ParquetFiles) Describe(ctx context.Context, source ParquetSource, footers int) (columns *arrow.Schema, err error) {
	err = p.do(func(s *plain.Session) error {
		fields, err := s.Describe(ctx, source, footers)
		columns = schema.ToArrow(fields)
		return err
	})
	return columns, err
}

// Plan divides a read of the files, as the given columns, into splits. A limit applies to each.
func (p ParquetFiles) Plan(
	ctx context.Context, source ParquetSource, columns *arrow.Schema, selection Selection, sizing ParquetSizing,
) (splits []ParquetSplit, err error) {
	err = p.do(func(s *plain.Session) error {
		fields, err := schema.FromArrowInput(columns)
		if err != nil {
			return err
		}
		selected, err := selection.bind(fields)
		if err != nil {
			return err
		}
		needed := selected.columns
		if selected.filter != nil {
			needed = append(needed, slices.DeleteFunc(selected.filter.Columns(), func(c int) bool { return slices.Contains(needed, c) })...)
		}
		splits, err = s.Plan(ctx, source, plain.Query{
			Fields:     plain.Readable(schema.At(fields, needed)),
			Outputs:    len(selected.columns),
			Filter:     selection.Filter,
			Limit:      selection.Limit,
			IgnoreCase: source.IgnoreCase,
		}, sizing)
		return err
	})
	return splits, err
}

// Read streams a split, in the order of its files, for as long as ctx lasts.
func (p ParquetFiles) Read(ctx context.Context, split *ParquetSplit) (*Reader, error) {
	return p.stream(func(s *plain.Session, release func()) (*Reader, error) {
		if err := split.Validate(); err != nil {
			return nil, err
		}
		columns := schema.ToArrow(split.Fields[:split.Outputs])
		rows, err := s.Read(ctx, split)
		if err != nil {
			return nil, err
		}
		return newReader(ctx, columns, rows, release), nil
	})
}

// Check refuses a job that Publish would refuse now, before its tasks have done their work.
func (p ParquetFiles) Check(ctx context.Context, job ParquetJob) error {
	return p.do(func(s *plain.Session) error { return s.Check(ctx, job) })
}

// Publish makes the job's files appear, and only then deletes what an overwrite replaces. If some
// cannot appear, it takes back the others. Either way it then does what Discard does.
func (p ParquetFiles) Publish(ctx context.Context, job ParquetJob) error {
	return p.do(func(s *plain.Session) error { return s.Publish(ctx, job) })
}

// Discard removes, as far as it can, the files that were prepared under the job's names.
func (p ParquetFiles) Discard(ctx context.Context, job ParquetJob) error {
	return p.do(func(s *plain.Session) error {
		s.Discard(ctx, job)
		return nil
	})
}

package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"

	"lakeio/native/cmd/lakeio/internal/ingest/records"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/options"
	"lakeio/native/internal/parallel"
	"lakeio/native/internal/plain"
	"lakeio/native/internal/schema"
	"lakeio/native/internal/store"
)

// source is one file.
type source struct {
	plain.Entry
	name   string // for messages
	format format // empty for text that has not been opened yet

	fields []schema.Field // of a Parquet file

	// Those of a CSV file are found once, so that every pass reads it alike.
	layout  *records.Layout
	columns []*column // for each cell; nil if it is left out
}

const (
	// requestWorkers is how many listings or first bytes are awaited at once.
	requestWorkers = 16

	// Parquet is read within a share of memory-limit, on top of what the writer takes.
	readingShare    = 4
	maxReadingBytes = 128 << 20
)

func newSession(o *Options) (*plain.Session, error) {
	memory, threads := int64(math.MaxInt64), runtime.GOMAXPROCS(0)
	for name, parser := range map[string]options.Parser{
		"memory-limit": options.Size(&memory, 1),
		"threads":      options.Int(&threads, 1, math.MaxInt32),
	} {
		if text, ok := o.Access.Options[name]; ok {
			if err := parser.Parse(name, text); err != nil {
				return nil, err
			}
		}
	}
	resources := &datafile.Resources{Budget: offheap.NewBudget(min(memory/readingShare, maxReadingBytes)), Pool: parallel.NewPool(threads)}
	return plain.NewSession(resources, store.Config{Options: o.Access.Options, Environment: o.Access.Environment}), nil
}

// list finds the files, in the order of the arguments, and tells Parquet from text.
func (j *job) list(ctx context.Context) error {
	uris := slices.Clone(j.Files)
	for i, uri := range uris {
		if first := slices.Index(j.Files, uri); first < i {
			return invalid("%s is named twice; name it once", uri)
		}
		var err error
		if uris[i], err = j.rereadable(ctx, uri); err != nil {
			return err
		}
	}
	found := make([][]plain.Entry, len(uris))
	err := parallel.Each(len(uris), requestWorkers, func(i int) (err error) {
		found[i], err = j.session.Entries(ctx, plain.Source{URIs: uris[i : i+1], Recursive: j.Recursive})
		if errors.Is(err, errs.InvalidInput) {
			err = invalid("%s", strings.Replace(err.Error(), "recursiveFileLookup in Spark", "--recursive", 1))
		} else if err == nil && len(found[i]) == 0 {
			err = invalid("%s holds only hidden or empty files; check the path", uris[i])
		}
		return err
	})
	if err != nil {
		return err
	}
	taken := map[string]bool{}
	for i, entries := range found {
		for _, entry := range entries {
			if taken[entry.URI] {
				return invalid("%s is named twice; name it once", entry.URI)
			}
			taken[entry.URI] = true
			f := &source{Entry: entry, name: entry.URI, format: j.format}
			if j.Files[i] == "-" {
				f.name = "standard input"
			} else if uris[i] != j.Files[i] || len(entries) == 1 && path.Base(entry.URI) == path.Base(uris[i]) {
				f.name = j.Files[i]
			}
			j.sources = append(j.sources, f)
		}
	}
	return parallel.Each(len(j.sources), requestWorkers, func(i int) error { return j.findFormat(ctx, j.sources[i]) })
}

// rereadable copies what can be read only once, such as a pipe, to a file, and returns its path.
func (j *job) rereadable(ctx context.Context, uri string) (string, error) {
	if info, err := os.Stat(uri); uri != "-" && (err != nil || info.Mode().IsRegular() || info.IsDir()) {
		return uri, nil // it is a URI or a pattern, or the listing will say what is wrong
	}
	folder := cmp.Or(j.Access.Options["spill-dir"], os.TempDir())
	_ = os.MkdirAll(folder, 0o750) // if it fails, so does the next call
	file, err := os.CreateTemp(folder, "lakeio-import-*")
	if err != nil {
		return "", errs.New(errs.Storage, "cannot keep a copy of the input: %w; set spill-dir to a folder with room", err)
	}
	defer file.Close()
	j.copies = append(j.copies, file.Name())
	// A read of a pipe cannot be cancelled, so it is left behind. It then writes to a closed file.
	copying := parallel.Go(func() error {
		from := j.Stdin
		if uri != "-" {
			pipe, err := os.Open(uri)
			if err != nil {
				return err
			}
			defer pipe.Close()
			from = pipe
		}
		_, err := io.Copy(struct{ io.Writer }{file}, from)
		return err
	})
	select {
	case <-ctx.Done():
	case <-copying.Done():
	}
	// Ctrl-C also ends the program that feeds the pipe, which must not pass for the end of its rows.
	if err := ctx.Err(); err != nil {
		return "", err
	}
	if err := cmp.Or(copying.Wait(), file.Close()); err != nil {
		return "", errs.New(errs.Storage, "cannot copy the input to spill-dir: %w", err)
	}
	return file.Name(), nil
}

var formatsByExtension = map[string]format{
	".csv": csvFormat, ".tsv": csvFormat, ".json": jsonFormat, ".jsonl": jsonFormat, ".ndjson": jsonFormat, ".parquet": parquetFormat,
}

func formatOfName(name string) format {
	return formatsByExtension[path.Ext(strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(name), ".gz"), ".zst"))]
}

// IsFileName reports whether the name of a table is more likely that of a file to import. "b.csv" is
// a valid one, so "import *.csv" would else put all files but the last into a table of its name.
func IsFileName(table string) bool {
	if formatOfName(table) == "" {
		return false
	}
	_, err := os.Stat(table)
	return err == nil || strings.Contains(table, "/")
}

func (j *job) findFormat(ctx context.Context, f *source) error {
	if f.format = cmp.Or(f.format, formatOfName(f.name)); f.format != "" || f.Bytes < 12 {
		return nil
	}
	file, err := j.session.OpenBytes(ctx, f.Entry)
	if err != nil {
		return err
	}
	defer file.Close()
	var magic [4]byte
	if err = file.ReadAt(ctx, magic[:], 0); string(magic[:]) == "PAR1" {
		f.format = parquetFormat
	}
	return err
}

// place is where a value is. Line 0 is the name of the file's folder.
type place struct {
	file *source
	line int64
}

const wholeFile = -1

func (p place) String() string {
	switch p.line {
	case wholeFile:
		return p.file.name
	case 0:
		return "a folder of " + p.file.name
	default:
		return fmt.Sprintf("%s, line %d", p.file.name, p.line)
	}
}

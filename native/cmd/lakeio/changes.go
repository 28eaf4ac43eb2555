package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/cobra"

	lakeio "lakeio/native"
	"lakeio/native/cmd/lakeio/internal/render"
)

func (a *app) changesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "changes TABLE",
		Short: "Print what each commit changed, and follow new ones",
		Long: `Print, commit by commit, the rows that were added (+I), removed (-D) and updated (-U, then +U).

A consumer resumes where it stopped, and expiry keeps what it has yet to read. Its position is
saved only after the rows are written out, so a run that is cut short may repeat rows, and
never skips one.

With --follow the output has no end, so --format json gives an object on each line.`,
		Example: `  lakeio changes shop.orders
  lakeio changes shop.orders --after 1 --snapshot 2 --format json
  lakeio changes shop.orders --after latest --follow
  lakeio changes shop.orders --follow --consumer billing --format jsonl`,
		Args: arguments("TABLE"),
	}
	f := &feed{app: a}
	selection := addScanFlags(cmd, "end with")
	flags := cmd.Flags()
	after := flags.String("after", "", "start after the snapshot with this `id`, or \"latest\" (default: the consumer's position, or 0)")
	flags.StringVar(&f.consumer, "consumer", "", "keep the position in the catalog under this `name`")
	flags.BoolVar(&f.net, "net", false, "give each key's net change, as if there had been one commit")
	follow := flags.Bool("follow", false, "wait for new commits, until interrupted")
	interval := addDuration(cmd, "interval", "with --follow, look for new commits this often (default 1s)")
	a.addRowOutput(cmd)
	cmd.MarkFlagsMutuallyExclusive("limit", "consumer") // the rows past the limit would be lost
	for _, end := range []string{"limit", "snapshot", "tag", "as-of"} {
		cmd.MarkFlagsMutuallyExclusive("follow", end)
	}
	cmd.RunE = a.onTable(func(ctx context.Context, table *lakeio.Table, _ []string) (err error) {
		if f.options, err = selection.options(); err != nil {
			return err
		}
		if flags.Changed("consumer") && f.consumer == "" || flags.Changed("after") && *after == "" {
			return invalid("--consumer and --after cannot be empty")
		}
		f.table = table
		if err = f.start(ctx, *after); err == nil && *follow {
			err = f.follow(ctx, interval.or(time.Second))
		} else if err == nil {
			err = f.once(ctx)
		}
		if errors.Is(err, lakeio.ErrSnapshotExpired) {
			return fmt.Errorf("%w (start later with --after, or from the present rows with --after 0 --net)", err)
		}
		return err
	})
	return cmd
}

// A feed prints changes. Its position is the last snapshot whose rows have all been written out.
type feed struct {
	*app
	table    *lakeio.Table
	options  lakeio.ScanOptions
	net      bool
	consumer string

	position lakeio.SnapshotID
	saved    time.Time
	out      *render.Writer
	schema   *arrow.Schema
}

const (
	// A follower that is behind saves its position after so many commits.
	commitsPerStep = 100
	// An idle follower saves its position this often, so that it is not given up.
	heartbeat = time.Minute
)

func (f *feed) start(ctx context.Context, after string) (err error) {
	if after != "" {
		f.position, err = snapshotNamed(ctx, f.table, after)
		return err
	}
	if f.consumer == "" {
		return nil
	}
	consumers, err := f.table.Consumers(ctx)
	if at := slices.IndexFunc(consumers, func(c lakeio.Consumer) bool { return c.Name == f.consumer }); at >= 0 {
		f.position = consumers[at].Snapshot
	}
	return err
}

// snapshotNamed reads an id, or "latest".
func snapshotNamed(ctx context.Context, table *lakeio.Table, text string) (lakeio.SnapshotID, error) {
	if text == "latest" {
		d, err := table.Describe(ctx)
		return d.Snapshot, err
	}
	id, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0, invalid(`%q is not a snapshot; give its id, or "latest"`, text)
	}
	return lakeio.SnapshotID(id), nil
}

func (f *feed) once(ctx context.Context) error {
	through, err := f.table.Pin(ctx, f.options.Version)
	if err != nil {
		return err
	}
	return f.step(ctx, through, (*render.Writer).Close)
}

// follow ends without an error when it is interrupted, since that is the only way to end it.
func (f *feed) follow(ctx context.Context, interval time.Duration) error {
	if f.format == render.JSON {
		f.format = render.JSONLines
	}
	for {
		behind, err := f.poll(ctx)
		if err != nil && (ctx.Err() == nil || lakeio.ClassOf(err) != lakeio.ErrCancelled) {
			return err
		}
		if !behind {
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(max(interval, time.Millisecond)):
			}
		}
	}
}

// poll takes one step towards the latest snapshot, and reports whether more are due.
func (f *feed) poll(ctx context.Context) (behind bool, err error) {
	through, err := f.table.Pin(ctx, lakeio.Version{})
	switch {
	case err != nil:
		return false, err
	case f.out != nil && *through.Snapshot == f.position:
		if time.Since(f.saved) < heartbeat {
			return false, nil
		}
		return false, f.save(ctx)
	case !f.net && *through.Snapshot-f.position > commitsPerStep:
		through.Snapshot, behind = new(f.position+commitsPerStep), true
	}
	err = f.step(ctx, through, (*render.Writer).Flush)
	return behind && err == nil, err
}

// step prints the changes up to a pinned version, and moves the position there once finish has
// written them out.
func (f *feed) step(ctx context.Context, through lakeio.Version, finish func(*render.Writer) error) error {
	scan, err := f.plan(ctx, through)
	if err != nil {
		return err
	}
	// From here on expiry spares what is being read. Net changes need none of the past.
	if f.out == nil && !f.net {
		if err := f.save(ctx); err != nil {
			return err
		}
	}
	if f.out == nil || !f.schema.Equal(scan.Schema()) {
		if f.out != nil && f.format == render.CSV {
			return lakeio.Errorf(lakeio.ErrConflict,
				"the table's columns have changed, and CSV has one header; run again with --after %d", f.position)
		}
		f.out, f.schema = f.rowWriter(scan), scan.Schema()
	}
	if _, err := copyRows(ctx, f.out, scan); err != nil {
		return err
	}
	if err := finish(f.out); err != nil {
		return err
	}
	if file, ok := f.stdout.(interface{ Sync() error }); ok && f.stdoutIsFile && f.consumer != "" {
		if err := file.Sync(); err != nil {
			return lakeio.Errorf(lakeio.ErrStorage, "writing the output: %w", err)
		}
	}
	f.position = scan.Snapshot()
	// The rows are out, so Ctrl-C should not make the next run repeat them.
	ctx, cancel := lingering(ctx)
	defer cancel()
	return f.save(ctx)
}

// plan puts the two columns of a change first, where a narrow terminal shows them.
func (f *feed) plan(ctx context.Context, through lakeio.Version) (*lakeio.Scan, error) {
	changes := f.table.Changes
	if f.net {
		changes = f.table.NetChanges
	}
	options := f.options
	options.Version = through
	labels := []string{"_change_type", "_snapshot"}
	if options.Columns == nil {
		all, err := changes(ctx, f.position, options)
		if err != nil {
			return nil, err
		}
		for _, field := range all.Schema().Fields()[:all.Schema().NumFields()-len(labels)] {
			options.Columns = append(options.Columns, field.Name)
		}
	}
	labels = slices.DeleteFunc(labels, func(label string) bool { return slices.Contains(options.Columns, label) })
	options.Columns = append(labels, options.Columns...)
	return changes(ctx, f.position, options)
}

func (f *feed) save(ctx context.Context) error {
	if f.saved = time.Now(); f.consumer == "" {
		return nil
	}
	return f.table.SetConsumer(ctx, f.consumer, f.position)
}

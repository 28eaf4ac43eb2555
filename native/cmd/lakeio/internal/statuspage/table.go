package statuspage

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	lakeio "lakeio/native"
	"lakeio/native/internal/definition"
	"lakeio/native/internal/schema"
)

const (
	snapshotsPerPage = 15
	shownColumns     = 500
	shownOptions     = 200
	shownMarks       = 50 // tags, and consumers
	shownBuckets     = 8
)

type tablePage struct {
	frame
	activity
	Table     lakeio.Description
	Condition condition

	RunsChart, SizesChart chart
	Deepest               []lakeio.BucketHealth
	MostRuns              int
	Consumers             some[consumer]
	MostLag               time.Duration

	Columns           some[column]
	Options, Defaults some[option]
	Tags              some[lakeio.Tag]

	History []lakeio.Snapshot
	Older   string
}

type column struct {
	Name, Type, Comment string
	Nullable            bool
	Roles               []string
}

type option struct{ Name, Value string }

type consumer struct {
	lakeio.ConsumerLag
	Lagging bool
}

func (h *handler) table(ctx context.Context, f frame) (*tablePage, error) {
	table, err := h.lake.Table(ctx, f.Param("name"))
	if err != nil {
		return nil, err
	}
	p := &tablePage{frame: f}
	return p, p.read(ctx, table, h.survey)
}

func (p *tablePage) read(ctx context.Context, table *lakeio.Table, s *survey) (err error) {
	if p.Table, err = table.Describe(ctx); err != nil {
		return err
	}
	p.Title = p.Table.Name
	if err := p.listColumns(); err != nil {
		return err
	}
	p.listOptions()
	if err := p.readHistory(ctx, table); err != nil {
		return err
	}
	work, err := table.Activity(ctx)
	if err != nil {
		return err
	}
	p.activity = activityOf(work)
	p.showHealth(conditionOf(p.Table.Name, s.one(ctx, p.Table.Name), work.Failing))
	return nil
}

func (p *tablePage) listColumns() error {
	fields, err := schema.FromArrow(p.Table.Schema)
	if err != nil {
		return err
	}
	columns := make([]column, len(fields))
	for i, f := range fields {
		c := column{Name: f.Name, Type: f.Type.String(), Comment: f.Metadata["comment"], Nullable: f.Nullable}
		if slices.Contains(p.Table.PrimaryKey, f.Name) {
			c.Roles = append(c.Roles, "key")
		} else if slices.Contains(p.Table.BucketKey, f.Name) {
			c.Roles = append(c.Roles, "bucket key")
		}
		if slices.ContainsFunc(p.Table.Partitions, func(by lakeio.PartitionField) bool { return by.Column == f.Name }) {
			c.Roles = append(c.Roles, "partition")
		}
		columns[i] = c
	}
	p.Columns = first(shownColumns, columns)
	return nil
}

func (p *tablePage) listOptions() {
	list := func(options map[string]string) some[option] {
		var sorted []option
		for _, name := range slices.Sorted(maps.Keys(options)) {
			sorted = append(sorted, option{name, options[name]})
		}
		return first(shownOptions, sorted)
	}
	defaults := definition.Defaults()
	maps.DeleteFunc(defaults, func(name, value string) bool {
		_, set := p.Table.Options[name]
		// The layout has these two, which do not apply to every table.
		return set || value == "" || name == "bucket" || name == "merge-engine"
	})
	p.Options, p.Defaults = list(p.Table.Options), list(defaults)
}

func (p *tablePage) readHistory(ctx context.Context, table *lakeio.Table) error {
	before, err := strconv.ParseInt(p.Param("before"), 10, 64)
	if err != nil {
		before = math.MaxInt64
	}
	snapshots, err := table.SnapshotsBefore(ctx, lakeio.SnapshotID(before), snapshotsPerPage+1)
	if err != nil {
		return err
	}
	page := first(snapshotsPerPage, snapshots)
	if p.History = page.Items; page.More > 0 {
		p.Older = p.With("before", strconv.FormatInt(int64(p.History[snapshotsPerPage-1].ID), 10))
	}
	tags, err := table.Tags(ctx)
	slices.SortStableFunc(tags, func(a, b lakeio.Tag) int { return cmp.Compare(b.Snapshot, a.Snapshot) })
	p.Tags = first(shownMarks, tags)
	return err
}

func (p *tablePage) showHealth(c condition) {
	if p.Condition = c; !c.Measured {
		return
	}
	p.RunsChart, p.SizesChart = runsChart(c.Health), sizesChart(c.Health)
	p.Deepest, p.MostRuns = first(shownBuckets, c.Deepest).Items, max(c.Runs, 2*c.RunsTrigger)
	consumers := make([]consumer, len(c.Consumers))
	for i, lag := range c.Consumers {
		consumers[i] = consumer{lag, lag.Behind >= tolerableLag}
	}
	slices.SortStableFunc(consumers, func(a, b consumer) int { return cmp.Compare(b.Behind, a.Behind) })
	p.Consumers, p.MostLag = first(shownMarks, consumers), max(c.Lag, tolerableLag)
}

package statuspage

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"
)

const tablesPerPage = 25

type overview struct {
	frame
	activity

	// These cover the whole lake, whatever the search.
	Tables, Failures, Waiting, Unmeasured int
	Files, SmallFiles, Bytes              int64
	// Measured is when the oldest of the figures was taken.
	Measured time.Time

	Headings []heading
	Rows     []condition
	// Rows are From to To, counted from 1, of those that match the search.
	From, To, Matches int
	Previous, Next    string
	// MostRuns is what a full bar stands for.
	MostRuns int
}

// A heading names a column of the list of tables, and sorts by it.
type heading struct {
	Key, Label, Class string
	// Direction is set, in the words of aria-sort, if the list is sorted by this column.
	Direction string
	compare   func(a, b condition) int
}

func falling[T cmp.Ordered](of func(condition) T) func(a, b condition) int {
	return func(a, b condition) int { return cmp.Compare(of(b), of(a)) }
}

func byNeed(a, b condition) int {
	return cmp.Or(cmp.Compare(b.Level, a.Level), cmp.Compare(b.Runs, a.Runs), cmp.Compare(b.Lag, a.Lag), cmp.Compare(b.SmallFiles, a.SmallFiles))
}

var headings = []heading{
	{Key: "name", Label: "Table", compare: func(a, b condition) int { return cmp.Compare(a.Name, b.Name) }},
	{Key: "", Label: "Status", compare: byNeed},
	{Key: "runs", Label: "Most runs", Class: "minor", compare: falling(func(c condition) int { return c.Runs })},
	{Key: "files", Label: "Files", Class: "number minor", compare: falling(func(c condition) int64 { return c.Files })},
	{Key: "small", Label: "Small files", Class: "number minor", compare: falling(func(c condition) int64 { return c.SmallFiles })},
	{Key: "size", Label: "Size", Class: "number minor", compare: falling(func(c condition) int64 { return c.Bytes })},
	{Key: "lag", Label: "Consumer lag", Class: "number minor", compare: falling(func(c condition) time.Duration { return c.Lag })},
	{Key: "commit", Label: "Last commit", Class: "number minor", compare: func(a, b condition) int { return b.Latest.Time.Compare(a.Latest.Time) }},
}

func (h *handler) overview(ctx context.Context, f frame) (*overview, error) {
	names, err := h.lake.Tables(ctx, "")
	if err != nil {
		return nil, err
	}
	work, err := h.lake.Activity(ctx)
	if err != nil {
		return nil, err
	}
	f.Title = "Overview"
	o := &overview{frame: f, activity: activityOf(work), Tables: len(names), Measured: f.Now}
	known, search := h.survey.all(ctx, names), strings.ToLower(strings.TrimSpace(f.Param("q")))
	var matches []condition
	for _, name := range names {
		c := conditionOf(name, known[name], work.Failing)
		if o.count(c); strings.Contains(strings.ToLower(name), search) {
			matches = append(matches, c)
		}
	}
	o.sort(matches)
	o.turnTo(matches)
	return o, nil
}

func (o *overview) count(c condition) {
	switch c.Level {
	case failing:
		o.Failures++
	case waiting:
		o.Waiting++
	case unknown:
		o.Unmeasured++
	}
	if c.Measured && c.At.Before(o.Measured) {
		o.Measured = c.At
	}
	o.Files, o.SmallFiles, o.Bytes = o.Files+c.Files, o.SmallFiles+c.SmallFiles, o.Bytes+c.Bytes
	o.MostRuns = max(o.MostRuns, c.Runs, 2*c.RunsTrigger)
}

func (o *overview) sort(tables []condition) {
	o.Headings = slices.Clone(headings)
	chosen := &o.Headings[1]
	for i := range o.Headings {
		if o.Headings[i].Key == o.Param("sort") {
			chosen = &o.Headings[i]
		}
	}
	if chosen.Direction = "descending"; chosen.Key == "name" {
		chosen.Direction = "ascending"
	}
	slices.SortStableFunc(tables, chosen.compare)
}

// turnTo shows the page that was asked for, or the nearest that there is.
func (o *overview) turnTo(tables []condition) {
	last := max(1, (len(tables)+tablesPerPage-1)/tablesPerPage)
	page, _ := strconv.Atoi(o.Param("page"))
	page = min(max(page, 1), last)
	o.From, o.To, o.Matches = (page-1)*tablesPerPage+1, min(page*tablesPerPage, len(tables)), len(tables)
	o.Rows = tables[o.From-1 : o.To]
	if page > 1 {
		o.Previous = o.With("page", strconv.Itoa(page-1))
	}
	if page < last {
		o.Next = o.With("page", strconv.Itoa(page+1))
	}
}

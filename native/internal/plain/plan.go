package plain

import (
	"context"
	"math"
	"slices"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/expr"
	"lakeio/native/internal/schema"
)

// openCost is what starting on a file counts for when small ones are packed together, in bytes.
const openCost = 4 << 20

// Query says what to read of each file.
type Query struct {
	// Fields are the columns that are returned, and then those that only the filter reads.
	Fields  []schema.Field `json:"fields"`
	Outputs int            `json:"outputs"`

	Filter     *expr.Expr `json:"filter,omitempty"`
	Limit      *int64     `json:"limit,omitempty"`
	IgnoreCase bool       `json:"ignore_case,omitempty"`
}

func (q *Query) bind() (*expr.Filter, error) {
	if q.Filter == nil {
		return nil, nil
	}
	return expr.Bind(q.Filter, q.Fields)
}

// Split is some files, or rows of them, to be read in order. It holds no secret.
type Split struct {
	Rows  int64 `json:"rows,omitempty"` // 0 unless the footers of all parts were read
	Bytes int64 `json:"bytes,omitempty"`
	Exact bool  `json:"exact,omitempty"`

	Query
	Parts []part `json:"parts"`
}

// part is the rows [From, To) of a file.
type part struct {
	listed
	From int64 `json:"from"`
	To   int64 `json:"to"`

	share int64 // of the file's bytes
}

const unknownEnd = math.MaxInt64

// Sizing says how large splits are.
type Sizing struct {
	// SplitBytes is the size past which a file is cut, between row groups. With 0 none is cut, and
	// each is a split.
	SplitBytes int64 `json:"split_bytes"`

	// Tasks makes splits smaller if there would be fewer than this.
	Tasks int64 `json:"tasks"`
}

// Plan leaves out the files whose folders fail the filter, cuts large ones and packs small ones.
// It reads only the footers of files that it cuts, unless the query needs nothing but a count.
func (s *Session) Plan(ctx context.Context, source Source, q Query, sizing Sizing) ([]Split, error) {
	files, err := s.list(ctx, source)
	if err == nil {
		files, err = q.prune(files)
	}
	if err != nil {
		return nil, err
	}
	target := sizing.target(files)
	var measured []listed
	for _, f := range files {
		if len(q.Fields) == 0 || target > 0 && f.Bytes > target {
			measured = append(measured, f)
		}
	}
	groups := make([][]int64, len(measured))
	if err := s.eachFooter(ctx, measured, func(i int, f *File) { groups[i] = f.GroupRows() }); err != nil {
		return nil, err
	}
	var parts []part
	for _, f := range files {
		if len(measured) > 0 && measured[0].URI == f.URI {
			parts = append(parts, cut(f, groups[0], target)...)
			measured, groups = measured[1:], groups[1:]
		} else {
			parts = append(parts, part{listed: f, To: unknownEnd, share: f.Bytes})
		}
	}
	return q.pack(parts, target), nil
}

func (q *Query) prune(files []listed) (kept []listed, err error) {
	filter, err := q.bind()
	if err != nil {
		return nil, err
	}
	for _, f := range files {
		constants, err := f.constants(q.Fields, matcher(q.IgnoreCase))
		if err != nil {
			return nil, err
		}
		if filter == nil || filter.MayMatch(func(i int) columnar.Stats {
			if constants[i] == nil {
				return columnar.UnknownStats(1)
			}
			return *constants[i]
		}) {
			kept = append(kept, f)
		}
	}
	return kept, nil
}

func (z Sizing) target(files []listed) int64 {
	if z.Tasks <= 1 {
		return z.SplitBytes
	}
	var total int64
	for _, f := range files {
		total += f.Bytes + openCost
	}
	return min(z.SplitBytes, max(openCost, total/z.Tasks))
}

// cut divides a file into parts of about equal rows, as few as keep to the target.
func cut(f listed, groups []int64, target int64) (parts []part) {
	var rows, from, to int64
	for _, n := range groups {
		rows += n
	}
	count := 1.0
	if target > 0 {
		count = math.Ceil(float64(f.Bytes) / float64(target))
	}
	for i, n := range groups {
		to += n
		if i == len(groups)-1 || float64(to+groups[i+1]/2) >= float64(len(parts)+1)*float64(rows)/count {
			parts = append(parts, part{f, from, to, int64(float64(f.Bytes) * float64(to-from) / float64(rows))})
			from = to
		}
	}
	return parts
}

// pack keeps the order of the parts.
func (q *Query) pack(parts []part, target int64) []Split {
	splits := []Split{}
	for len(parts) > 0 {
		n, cost := 1, parts[0].share+openCost
		for ; n < len(parts) && parts[n].share <= target-cost; n++ {
			cost += parts[n].share + openCost
		}
		split := Split{Query: *q, Parts: parts[:n]}
		counted := !slices.ContainsFunc(split.Parts, func(p part) bool { return p.To == unknownEnd })
		for _, p := range split.Parts {
			if split.Bytes += p.share; counted {
				split.Rows += p.To - p.From
			}
		}
		split.Exact = counted && q.Filter == nil && (q.Limit == nil || *q.Limit >= split.Rows)
		splits, parts = append(splits, split), parts[n:]
	}
	return splits
}

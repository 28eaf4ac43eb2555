package expr_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/expr"
)

// truth is ordered so that AND is the least and OR the greatest.
type truth int

const (
	no truth = iota - 1
	unknown
	yes
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

// condition is SQL text with its meaning, worked out one row at a time.
type condition struct {
	text string
	eval func(row []*datum) truth
}

type operand struct {
	text string
	eval func(row []*datum) *datum
}

// world is a few random columns with random rows.
type world struct {
	*rand.Rand
	types []modelType
	rows  [][]*datum
}

func newWorld(r *rand.Rand) *world {
	w := &world{Rand: r, rows: make([][]*datum, pick(r, 1, 7, 24, 24, 24, 300))}
	for range 3 {
		t, nulls := pick(r, modelTypes...), pick(r, 0, 0.2, 0.6)
		w.types = append(w.types, t)
		for i := range w.rows {
			if w.rows[i] = append(w.rows[i], nil); r.Float64() >= nulls {
				w.rows[i][len(w.types)-1] = t.value(r)
			}
		}
	}
	return w
}

func (w *world) table() *table {
	data := &table{}
	for index, t := range w.types {
		values := make([][]byte, len(w.rows))
		for i, row := range w.rows {
			if row[index] != nil {
				values[i] = append([]byte{}, row[index].stored...)
			}
		}
		data.add(columnAt(index).text, newColumn(t.Type, values...))
	}
	return data
}

func columnAt(index int) operand {
	return operand{fmt.Sprintf("c%d", index), func(row []*datum) *datum { return row[index] }}
}

// partner returns something to compare with a column.
func (w *world) partner(index int) operand {
	if other := w.IntN(len(w.types)); w.IntN(2) == 0 && other != index && w.types[other].group == w.types[index].group {
		return columnAt(other)
	}
	d, text := w.types[index].literal(w.Rand)
	return operand{text, func([]*datum) *datum { return d }}
}

func comparison(a operand, op string, b operand) condition {
	return condition{a.text + " " + op + " " + b.text, func(row []*datum) truth {
		x, y := a.eval(row), b.eval(row)
		if x == nil || y == nil {
			return unknown
		}
		order := x.compare(y)
		return truthOf(order < 0 && strings.Contains(op, "<") || order == 0 && strings.Contains(op, "=") || order > 0 && strings.Contains(op, ">"))
	}}
}

func (w *world) condition(depth int) condition {
	if depth == 0 {
		return w.predicate()
	}
	a, b := w.condition(w.IntN(depth)), w.condition(depth-1)
	switch w.IntN(3) {
	case 0:
		return condition{"(" + a.text + " AND " + b.text + ")", func(row []*datum) truth { return min(a.eval(row), b.eval(row)) }}
	case 1:
		return condition{"(" + a.text + " OR " + b.text + ")", func(row []*datum) truth { return max(a.eval(row), b.eval(row)) }}
	default:
		return condition{"NOT " + b.text, func(row []*datum) truth { return -b.eval(row) }}
	}
}

func (w *world) predicate() condition {
	index := w.IntN(len(w.types))
	c, op := columnAt(index), pick(w.Rand, "=", "<>", "<", "<=", ">", ">=")
	switch choice := w.IntN(10); {
	case choice == 0:
		return condition{c.text + " IS NULL", func(row []*datum) truth { return truthOf(row[index] == nil) }}
	case choice == 1:
		low, high := w.partner(index), w.partner(index)
		return condition{c.text + " BETWEEN " + low.text + " AND " + high.text, func(row []*datum) truth {
			return min(comparison(c, ">=", low).eval(row), comparison(c, "<=", high).eval(row))
		}}
	case choice <= 3:
		return w.in(index)
	case choice <= 7 && w.types[index].group == "string":
		return w.like(index)
	case choice%2 == 0:
		return comparison(w.partner(index), op, c)
	default:
		return comparison(c, op, w.partner(index))
	}
}

func (w *world) in(index int) condition {
	var texts []string
	var equalities []condition
	for range pick(w.Rand, 1, 2, 3, 40) {
		item := w.partner(index)
		texts, equalities = append(texts, item.text), append(equalities, comparison(columnAt(index), "=", item))
	}
	return condition{columnAt(index).text + " IN (" + strings.Join(texts, ", ") + ")", func(row []*datum) truth {
		result := no
		for _, equality := range equalities {
			result = max(result, equality.eval(row))
		}
		return result
	}}
}

func (w *world) like(index int) condition {
	pattern := randomText(w.Rand, w.IntN(6), "a", "a", "b", "é", "%", "%", "%", "_", "_", "!%")
	matcher := regexp.MustCompile("^" + strings.NewReplacer("!%", "%", "%", ".*", "_", ".").Replace(pattern) + "$")
	return condition{columnAt(index).text + " LIKE " + quote(pattern) + " ESCAPE '!'", func(row []*datum) truth {
		if row[index] == nil {
			return unknown
		}
		return truthOf(matcher.Match(row[index].stored))
	}}
}

// stats gives tight bounds, any of which may be unknown.
func (w *world) stats(rows [][]*datum, index int) columnar.Stats {
	stats := columnar.Stats{Rows: int64(len(rows))}
	var values []*datum
	for _, row := range rows {
		if row[index] == nil {
			stats.Nulls++
		} else if row[index].rank != 2 {
			values = append(values, row[index])
		}
	}
	if len(values) > 0 && w.IntN(8) > 0 {
		stats.Min = append([]byte{}, slices.MinFunc(values, (*datum).compare).stored...)
	}
	if len(values) > 0 && w.IntN(8) > 0 {
		stats.Max = append([]byte{}, slices.MaxFunc(values, (*datum).compare).stored...)
	}
	if w.IntN(8) == 0 {
		stats.Nulls = -1
	}
	return stats
}

// exercised counts the checks that could have lost a row, to show that the test has teeth.
type exercised struct{ pruned, restricted, points int }

func (w *world) check(t *testing.T, data *table, c condition, counts *exercised) {
	e, err := expr.Parse(c.text)
	require.NoError(t, err, c.text)
	f, err := expr.Bind(e, data.fields)
	require.NoError(t, err, c.text)
	about := fmt.Sprint(c.text, " on ", w.types)

	want := make([]byte, len(w.rows))
	for i, row := range w.rows {
		if c.eval(row) == yes {
			want[i] = 1
		}
	}
	require.Equal(t, want, match(f, data), about)

	for from := range min(len(w.rows), 20) {
		to := min(from+1+w.IntN(3), len(w.rows))
		if !f.MayMatch(func(index int) columnar.Stats { return w.stats(w.rows[from:to], index) }) {
			counts.pruned++
			require.False(t, slices.Contains(want[from:to], 1), about)
		}
	}
	for index := range w.types {
		if weaker := f.Restrict(func(i int) bool { return i != index }); weaker != nil {
			counts.restricted++
			require.NotContains(t, weaker.Columns(), index, about)
			for i, kept := range match(weaker, data) {
				require.False(t, want[i] == 1 && kept == 0, about)
			}
		}
		values, ok := f.Points(index)
		for i, row := range w.rows {
			if ok && want[i] == 1 {
				counts.points++
				require.NotNil(t, row[index], about)
				require.True(t, slices.ContainsFunc(values, func(v []byte) bool { return slices.Equal(v, row[index].stored) }), about)
			}
		}
	}
}

func TestAgainstANaiveEvaluator(t *testing.T) {
	seed, err := strconv.ParseUint(os.Getenv("LAKEIO_TEST_SEED"), 10, 64)
	if err != nil {
		seed = rand.Uint64()
	}
	t.Logf("LAKEIO_TEST_SEED=%d", seed)
	r := rand.New(rand.NewPCG(seed, 0))
	var counts exercised
	for range 400 {
		w := newWorld(r)
		data := w.table()
		for range 12 {
			w.check(t, data, w.condition(r.IntN(4)), &counts)
		}
	}
	require.Greater(t, min(counts.pruned, counts.restricted, counts.points), 300, "%+v", counts)
}

package keys

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/columnar/columnartest"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
	"lakeio/native/internal/simd/simdtest"
)

const benchKeys = 8192

func eachKey(b *testing.B, run func(b *testing.B, key []*columnar.Column)) {
	rng, arena := rand.New(rand.NewPCG(1, 1)), newArena(b)
	column := func(kind schema.Kind, value func() string) *columnar.Column {
		cells := make([]any, benchKeys)
		for i := range cells {
			cells[i] = value()
		}
		return must(columnar.Concat(arena, columnartest.FromCells(arena, &schema.Type{Kind: kind}, cells)))
	}
	uuid := func() string { return fmt.Sprintf("%018x%018x", rng.Uint64(), rng.Uint64())[2:] }
	integer := func(below int64) *columnar.Column {
		return column(schema.Int64, func() string { return string(offheap.Cast[byte]([]int64{rng.Int64N(below)})) })
	}
	for _, shape := range []struct {
		name string
		key  []*columnar.Column
	}{
		{"uuid", []*columnar.Column{column(schema.String, uuid)}},
		{"prefix", []*columnar.Column{column(schema.String, func() string { return "tenants/eu-central-1/accounts/" + uuid() })}},
		{"integer", []*columnar.Column{integer(1 << 40)}},
		{"composite", []*columnar.Column{integer(1000), column(schema.String, uuid)}},
	} {
		b.Run(shape.name, func(b *testing.B) { run(b, shape.key) })
	}
}

func BenchmarkHash(b *testing.B) {
	eachKey(b, func(b *testing.B, key []*columnar.Column) {
		simdtest.Both(b, func(b *testing.B) {
			columnartest.Measure(b, budget, benchKeys, func(arena *offheap.Arena) { Hash(arena, key) })
		})
	})
}

func BenchmarkEncode(b *testing.B) {
	eachKey(b, func(b *testing.B, key []*columnar.Column) {
		columnartest.Measure(b, budget, benchKeys, func(arena *offheap.Arena) { must(Encode(arena, key)) })
	})
}

func everyRow() []Entry {
	entries := make([]Entry, benchKeys)
	for row := range entries {
		entries[row].Pick.Row = uint32(row)
	}
	return entries
}

func BenchmarkSort(b *testing.B) {
	eachKey(b, func(b *testing.B, key []*columnar.Column) {
		sorter := Sorter{Keys: []*columnar.Column{must(Encode(newArena(b), key))}}
		input, entries, scratch := everyRow(), everyRow(), everyRow()
		columnartest.Measure(b, budget, benchKeys, func(*offheap.Arena) {
			copy(entries, input)
			sorter.Sort(entries, scratch)
		})
	})
}

func BenchmarkMergeOfEleven(b *testing.B) {
	eachKey(b, func(b *testing.B, key []*columnar.Column) {
		sorter := Sorter{Keys: []*columnar.Column{must(Encode(newArena(b), key))}}
		entries, scratch, stretches := everyRow(), everyRow(), make([]Stretch, 11)
		for i := range stretches {
			stretches[i] = Stretch{From: uint32(i * benchKeys / 11), To: uint32((i + 1) * benchKeys / 11)}
			sorter.Sort(entries[stretches[i].From:stretches[i].To], scratch)
		}
		picks := make([]columnar.Pick, benchKeys)
		for i, e := range entries {
			picks[i] = e.Pick
		}
		sorter.Keys[0] = must(columnar.Gather(newArena(b), sorter.Keys, picks))
		simdtest.Both(b, func(b *testing.B) {
			columnartest.Measure(b, budget, benchKeys, func(*offheap.Arena) { sorter.Merge(entries, scratch, stretches) })
		})
	})
}

package lakeio

import (
	"fmt"
	"slices"
	"strings"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/verify"
)

// Damage is one damaged file, or one contradiction inside the catalog.
type Damage struct {
	// Path is absolute, or a URI. It is empty for damage inside the catalog.
	Path string `json:"path,omitempty"`
	// Kind is "missing", "size", "checksum", "row-count", "order", "placement", "statistics" or "catalog".
	Kind  string `json:"kind"`
	Cause string `json:"cause"`
	// Snapshots are those whose rows or changes it affects.
	Snapshots SnapshotRanges `json:"snapshots"`
	Remedy    string         `json:"remedy"`
}

// SnapshotRange is the snapshots from First to Last.
type SnapshotRange struct {
	First SnapshotID `json:"first"`
	Last  SnapshotID `json:"last"`
}

// SnapshotRanges is a set of snapshots, in order.
type SnapshotRanges []SnapshotRange

// String spells the set as in "1-4, 7".
func (r SnapshotRanges) String() string {
	parts := make([]string, len(r))
	for i, one := range r {
		if parts[i] = fmt.Sprint(one.First); one.Last > one.First {
			parts[i] += fmt.Sprint("-", one.Last)
		}
	}
	return strings.Join(parts, ", ")
}

func (r SnapshotRanges) has(id catalog.SnapshotID) bool {
	return slices.ContainsFunc(r, func(one SnapshotRange) bool { return one.First <= SnapshotID(id) && SnapshotID(id) <= one.Last })
}

func rangesOf(ids []catalog.SnapshotID) SnapshotRanges {
	ranges := make(SnapshotRanges, len(ids))
	for i, id := range ids {
		ranges[i] = SnapshotRange{SnapshotID(id), SnapshotID(id)}
	}
	return unite(ranges)
}

func unite(sets ...SnapshotRanges) SnapshotRanges {
	all := slices.Concat(sets...)
	slices.SortFunc(all, func(a, b SnapshotRange) int { return int(a.First - b.First) })
	united := SnapshotRanges{}
	for _, one := range all {
		if last := len(united) - 1; last >= 0 && one.First <= united[last].Last+1 {
			united[last].Last = max(united[last].Last, one.Last)
		} else {
			united = append(united, one)
		}
	}
	return united
}

// finding is a damaged file, with the snapshots that have it as data and as a changelog.
type finding struct {
	path            string
	flaw            *verify.Flaw
	data, changelog SnapshotRanges
}

const restoreCatalog = "restore the catalog from a backup, with `lakeio catalog restore`"

// damage completes the findings with their remedies, which depend on all of them.
func (c *checker) damage() []Damage {
	damage := []Damage{}
	for _, flaw := range c.audit.Flaws {
		d := Damage{Kind: string(verify.Catalog), Cause: flaw.Cause, Snapshots: SnapshotRanges{}, Remedy: restoreCatalog}
		if flaw.Snapshot > 0 {
			d.Snapshots = rangesOf([]catalog.SnapshotID{flaw.Snapshot})
		}
		damage = append(damage, d)
	}
	var sets []SnapshotRanges
	for _, f := range c.findings {
		sets = append(sets, f.data)
	}
	broken := unite(sets...)
	fallback := "overwrite the table, since no kept snapshot is sound"
	for _, id := range slices.Backward(c.audit.Kept) {
		if !broken.has(id) {
			fallback = fmt.Sprintf("roll back to snapshot %d, the newest that is sound, and write the later rows again", id)
			break
		}
	}
	slices.SortFunc(c.findings, func(a, b finding) int { return strings.Compare(a.path, b.path) })
	for _, f := range c.findings {
		damage = append(damage, Damage{
			Path: c.folder.Store.Location(c.folder.Path(f.path)), Kind: string(f.flaw.Kind), Cause: f.flaw.Cause,
			Snapshots: unite(f.data, f.changelog), Remedy: c.remedy(f, fallback),
		})
	}
	return damage
}

func (c *checker) remedy(f finding, fallback string) string {
	mend := "the file is as it was written, so " + restoreCatalog
	if kind := f.flaw.Kind; kind == verify.Missing || kind == verify.Size || kind == verify.Checksum {
		mend = "put the file back from a copy of the warehouse"
	}
	switch {
	case len(f.data) == 0:
		return mend + "; or expire its snapshots, of which only the changes cannot be read"
	case f.data.has(c.audit.Table.LastSnapshot):
		return mend + "; or " + fallback
	default:
		return mend + "; or drop the tags of its snapshots and expire them, since the latest does not need it"
	}
}

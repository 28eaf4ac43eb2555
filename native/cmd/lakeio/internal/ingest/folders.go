package ingest

import (
	"path"
	"slices"
	"strings"
)

// folders holds the values that a file's folders, named name=value, give to columns. Nil is NULL.
// A column that the file has itself comes from the file.
type folders map[*column][]byte

func (j *job) foldersOf(f *source) (folders, error) {
	found := folders{}
	for _, setting := range f.Partition {
		c, err := j.root.member([]byte(setting.Name), place{f, 0})
		if err != nil {
			return nil, err
		}
		if c == nil || slices.Contains(f.columns, c) || f.hasField(setting.Name) {
			continue
		}
		if found[c] = nil; setting.Value != nil {
			found[c] = append([]byte{}, *setting.Value...)
		}
	}
	return found, nil
}

// fill adds a value to a column that a row lacks.
func (f folders) fill(c *column, at place) error {
	if text := f[c]; text != nil {
		return c.add(text, folderName, place{at.file, 0})
	}
	return c.addMissing(at)
}

func (j *job) surveyFolders(f *source) error {
	found, err := j.foldersOf(f)
	for c, text := range found {
		if text != nil && c.needsSurvey() {
			c.see(text, folderName, place{f, 0})
		}
	}
	return err
}

// warnOfLostFolder speaks up where the shell has expanded events/*/*.parquet.
func (j *job) warnOfLostFolder() {
	for _, f := range j.sources {
		folder := path.Dir(f.URI)
		if name, _, ok := strings.Cut(path.Base(folder), "="); ok && len(f.Partition) == 0 && !f.hasField(name) && !j.Recursive {
			j.remark("%s sets no column, since the files in it were named; to get column %q, name the folder above it", folder, name)
			return
		}
	}
}

// folderPartitioning returns the columns that the folders of all files set, as far as a new table
// can be partitioned by them.
func (j *job) folderPartitioning() (names []string) {
	for i, setting := range j.sources[0].Partition {
		name, key := setting.Name, j.Spec.PrimaryKey
		lacks := func(f *source) bool { return i >= len(f.Partition) || f.Partition[i].Name != name }
		switch c := j.root.byName[name]; {
		case c == nil || c == j.changes || slices.ContainsFunc(j.sources, lacks):
		case len(key) > 0 && !slices.Contains(key, name):
			j.remark("the table is not partitioned by %q as the folders are, since that is not in the primary key", name)
		default:
			names = append(names, name)
		}
	}
	return names
}

package ingest

import (
	"context"

	"lakeio/native/cmd/lakeio/internal/ingest/records"
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/schema"
)

// The places of tally.shapes.
const (
	scalarShape = iota
	arrayShape
	objectShape
)

func (j *job) surveyJSON(ctx context.Context, f *source, in *records.Input) error {
	return eachBlock(ctx, &j.objects, records.NewJSON(in).Next, func(b *records.Objects) error {
		for _, record := range b.Records {
			if err := j.root.seeMembers(&b.Tape, record.Token, place{f, record.Line}); err != nil {
				return err
			}
		}
		j.surveyedRows += int64(len(b.Records))
		return nil
	})
}

func (j *job) loadJSON(ctx context.Context, f *source, in *records.Input) error {
	folders, err := j.foldersOf(f)
	if err != nil {
		return err
	}
	return eachBlock(ctx, &j.objects, records.NewJSON(in).Next, func(b *records.Objects) error {
		rows := 0
		for i, record := range b.Records {
			if err := j.root.addMembers(&b.Tape, record.Token, place{f, record.Line}, folders); err != nil {
				return err
			}
			if rows++; rows == j.batchRows() || j.nestedBytes.Load() > batchBytes || i == len(b.Records)-1 {
				if err := j.flush(f, rows); err != nil {
					return err
				}
				rows = 0
			}
		}
		return nil
	})
}

// enter leaves on each member the token of its value in an object.
func (c *column) enter(t *records.Tape, object int32, at place) error {
	c.visits++
	for n, key := 0, object+1; key < t.Tokens[object].Next; n, key = n+1, t.Tokens[key+1].Next {
		name := t.Text(key, &c.scratch)
		var member *column
		if n < len(c.members) && c.members[n].name == string(name) {
			member = c.members[n]
		} else if found, err := c.member(name, at); err != nil {
			return err
		} else if member = found; member == nil {
			continue
		}
		if member.visited == c.visits && !c.LastKeyWins {
			return member.refuse(at, t.Raw(key+1), "is its second value in one object, after %s; drop one, or use --last-key-wins",
				records.Show(t.Raw(member.token)))
		}
		member.visited, member.token = c.visits, key+1
	}
	return nil
}

func (c *column) seeMembers(t *records.Tape, object int32, at place) error {
	if err := c.enter(t, object, at); err != nil {
		return err
	}
	for _, m := range c.members {
		if m.visited == c.visits {
			if err := m.seeValue(t, m.token, at); err != nil {
				return err
			}
		}
	}
	return nil
}

func originOf(kind records.Kind) origin {
	if kind == records.String {
		return jsonString
	}
	return jsonAtom
}

func (c *column) seeValue(t *records.Tape, i int32, at place) error {
	kind, shape := t.Tokens[i].Kind, scalarShape
	if kind == records.Null || c.given && c.typ.IsBytes() {
		return nil
	}
	if kind >= records.Array {
		shape = arrayShape + int(kind-records.Array)
	}
	if shapes := &c.tally.shapes; !c.given && !shapes[shape].found() {
		for _, other := range shapes {
			if other.found() {
				return c.refuse(at, t.Raw(i), "is %s, unlike %s; keep the column as JSON text with %s", kind, other, c.typeFlag("string"))
			}
		}
		if shapes[shape].note(at, t.Raw(i)); kind == records.Array {
			c.growing.Lock()
			c.adopt(schema.Field{Name: "element"})
			c.growing.Unlock()
		}
	}
	switch {
	case shape == scalarShape && c.needsSurvey():
		c.see(t.Text(i, &c.scratch), originOf(kind), at)
	case shape == scalarShape || c.given && !c.takes(kind):
		// The load refuses what does not fit.
	case kind == records.Object && (!c.given || c.typ.Kind == schema.Struct):
		return c.seeMembers(t, i, at)
	default:
		for n, part := 0, i+1; part < t.Tokens[i].Next; n, part = n+1, t.Tokens[part].Next {
			if err := c.members[n%len(c.members)].seeValue(t, part, at); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *column) takes(kind records.Kind) bool {
	return kind == records.Array && c.typ.Kind == schema.List || kind == records.Object && (c.typ.Kind == schema.Struct || c.typ.Kind == schema.Map)
}

// addMembers adds an object to a struct. A member that it lacks comes from the folders, or is NULL.
func (c *column) addMembers(t *records.Tape, object int32, at place, folders folders) error {
	if err := c.enter(t, object, at); err != nil {
		return err
	}
	for _, m := range c.members {
		var err error
		if m.visited == c.visits {
			err = m.addValue(t, m.token, at)
		} else {
			err = folders.fill(m, at)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *column) addValue(t *records.Tape, i int32, at place) error {
	kind := t.Tokens[i].Kind
	switch {
	case kind == records.Null:
		return c.addMissing(at)
	case c.parse != nil:
		return c.add(t.Text(i, &c.scratch), originOf(kind), at)
	case !c.takes(kind):
		return c.refuse(at, t.Raw(i), "is %s, but the column is %s; correct it", kind, c.typ)
	case c.offsets == nil:
		c.valid = append(c.valid, 1)
		return c.addMembers(t, i, at, nil)
	}
	// A list has one member, and a map takes its two by turns.
	for n, part := 0, i+1; part < t.Tokens[i].Next; n, part = n+1, t.Tokens[part].Next {
		m := c.members[n&(len(c.members)-1)]
		if m.footprint > sparseBytes && c.nestedBytes.Add(int64(m.footprint)) > columnar.MaxRowBytes {
			return c.refuse(at, t.Raw(i), "takes over %d MiB with the NULLs of all members, which is the limit; keep it as JSON text with %s",
				columnar.MaxRowBytes>>20, c.typeFlag("string"))
		}
		if err := m.addValue(t, part, at); err != nil {
			return err
		}
	}
	c.valid, c.offsets = append(c.valid, 1), append(c.offsets, int32(len(c.members[0].valid)))
	return nil
}

// sparseBytes is the size of an element from which it may take far more memory than its text.
const sparseBytes = 32

package statuspage

import (
	"slices"
	"time"

	lakeio "lakeio/native"
)

// A consumer counts as behind once the first commit that it has not read is this old.
const tolerableLag = 15 * time.Minute

// A level says how much a table needs someone to look at it.
type level int

const (
	fine level = iota
	unknown
	waiting
	failing
)

// String returns the level's class in the style sheet.
func (l level) String() string { return [...]string{"fine", "unknown", "waiting", "failing"}[l] }

// A condition sums up one table.
type condition struct {
	*measurement
	Name string
	// Measured is false if the health is not known, and so is zero.
	Measured bool
	Level    level
	Label    string
	// Runs are those of the deepest bucket, and Lag is that of the slowest consumer.
	Runs int
	Lag  time.Duration
}

// conditionOf takes a measurement that may be nil, and the failing tasks of any tables.
func conditionOf(name string, m *measurement, failures []lakeio.ServiceTask) condition {
	c := condition{measurement: m, Name: name, Measured: m != nil && m.Err == nil}
	if m == nil {
		c.measurement = &measurement{}
	}
	if len(c.Deepest) > 0 {
		c.Runs = c.Deepest[0].Runs
	}
	for _, consumer := range c.Consumers {
		c.Lag = max(c.Lag, consumer.Behind)
	}
	failure := slices.IndexFunc(failures, func(task lakeio.ServiceTask) bool { return task.Table == name })
	switch {
	case c.Err != nil:
		c.Level, c.Label = failing, "Cannot be read"
	case failure >= 0:
		c.Level, c.Label = failing, choreName(failures[failure].Chore)+" fails"
	case m == nil:
		c.Level, c.Label = unknown, "Being measured"
	case c.DueBuckets > 0:
		c.Level, c.Label = waiting, "Compaction due"
	case c.Lagging():
		c.Level, c.Label = waiting, "Consumer behind"
	case c.Files == 0:
		c.Label = "Empty"
	default:
		c.Label = "Healthy"
	}
	return c
}

// Lagging reports whether a consumer is too far behind.
func (c condition) Lagging() bool { return c.Lag >= tolerableLag }

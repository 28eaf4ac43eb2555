package statuspage

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	lakeio "lakeio/native"
)

// Heights are in pixels, and widths in percent, so a chart fills any screen while its text keeps its size.
const (
	plotTop    = 30.0
	plotHeight = 140.0
	baseline   = plotTop + plotHeight
	maxTicks   = 4
	barShare   = 0.7
	leastBar   = 2.0 // so that one among a million is seen
)

// A chart is a histogram, part of which is marked as needing work.
type chart struct {
	Title, XLabel, YLabel   string
	PlainLabel, MarkedLabel string
	Bars                    []bar
	Ticks                   []tick
}

type bar struct {
	// Label is short enough for the axis, and Meaning spells it out.
	Label, Meaning string
	Count, Marked  int64

	Left, Middle, Width float64
	Top, Height         float64
	MarkedHeight        float64 // from the top
}

type tick struct {
	Count int64
	Y     float64
}

// Summary is the chart in words, for those who cannot see it.
func (c chart) Summary() string {
	var parts []string
	for _, b := range c.Bars {
		if b.Count > 0 {
			parts = append(parts, fmt.Sprintf("%s: %d", b.Meaning, b.Count))
		}
	}
	return fmt.Sprintf("%s. %s with %s.", c.Title, c.YLabel, strings.Join(parts, "; "))
}

// tickStep returns the least of 1, 2, 5, 10, 20… that reaches most in maxTicks steps.
func tickStep(most int64) int64 {
	for power := int64(1); ; power *= 10 {
		for _, step := range []int64{power, 2 * power, 5 * power} {
			if step*maxTicks >= most {
				return step
			}
		}
	}
}

func (c chart) laidOut() chart {
	most := int64(1)
	for _, b := range c.Bars {
		most = max(most, b.Count)
	}
	step := tickStep(most)
	top := (most + step - 1) / step * step
	for count := int64(0); count <= top; count += step {
		c.Ticks = append(c.Ticks, tick{count, baseline - plotHeight*float64(count)/float64(top)})
	}
	slot := 100 / float64(len(c.Bars))
	for i := range c.Bars {
		b := &c.Bars[i]
		b.Middle, b.Width = slot*(float64(i)+0.5), slot*barShare
		b.Left = b.Middle - b.Width/2
		if b.Count > 0 {
			b.Height = max(leastBar, plotHeight*float64(b.Count)/float64(top))
			b.MarkedHeight = b.Height * float64(b.Marked) / float64(b.Count)
		}
		b.Top = baseline - b.Height
	}
	return c
}

func runsChart(h lakeio.Health) chart {
	c := chart{
		Title: "Runs per bucket", XLabel: "Runs in the bucket", YLabel: "Buckets",
		PlainLabel:  fmt.Sprintf("under %d runs", h.RunsTrigger),
		MarkedLabel: fmt.Sprintf("%d or more, where compaction starts", h.RunsTrigger),
	}
	from := 1
	for _, to := range []int{1, 2, 3, 5, 7, 15, 31, math.MaxInt} {
		b := bar{Label: fmt.Sprintf("%d–%d", from, to)}
		switch to {
		case from:
			b.Label = strconv.Itoa(from)
		case math.MaxInt:
			b.Label = fmt.Sprintf("%d+", from)
		}
		if b.Meaning = b.Label + " runs"; to == 1 {
			b.Meaning = "1 run"
		}
		for runs, buckets := range h.BucketsByRuns {
			if from <= runs && runs <= to {
				if b.Count += buckets; runs >= h.RunsTrigger {
					b.Marked += buckets
				}
			}
		}
		c.Bars, from = append(c.Bars, b), to+1
	}
	return c.laidOut()
}

func sizesChart(h lakeio.Health) chart {
	c := chart{
		Title: "File sizes", XLabel: "Size of the file, up to (bytes)", YLabel: "Files",
		PlainLabel: size(h.SmallFileBytes) + " or more", MarkedLabel: "small: under " + size(h.SmallFileBytes),
	}
	// The small files are the smallest, so they fill the classes from the first.
	small, from := h.SmallFiles, int64(0)
	for _, class := range h.FileSizes {
		b := bar{Label: "more", Meaning: size(from) + " or more", Count: class.Files, Marked: min(small, class.Files)}
		if class.Below < math.MaxInt64 {
			b.Label = strings.NewReplacer(".0", "", " ", "", "iB", "").Replace(size(class.Below))
			b.Meaning = size(from) + " to " + size(class.Below)
		}
		c.Bars, small, from = append(c.Bars, b), small-b.Marked, class.Below
	}
	return c.laidOut()
}

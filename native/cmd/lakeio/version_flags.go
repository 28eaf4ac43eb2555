package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	lakeio "lakeio/native"
)

// versionFlags are --snapshot, --tag and --as-of.
type versionFlags struct {
	cmd       *cobra.Command
	snapshot  int64
	tag, asOf string
}

// addVersion gives a command the flags that choose a snapshot. The verb starts their help.
func addVersion(cmd *cobra.Command, verb string) *versionFlags {
	v := &versionFlags{cmd: cmd}
	cmd.Flags().Int64Var(&v.snapshot, "snapshot", 0, verb+" the snapshot with this `id`")
	cmd.Flags().StringVar(&v.tag, "tag", "", verb+" the snapshot with this `tag`")
	cmd.Flags().StringVar(&v.asOf, "as-of", "", verb+" the last snapshot at or before this `time`; UTC unless it has an offset")
	cmd.MarkFlagsMutuallyExclusive("snapshot", "tag", "as-of")
	return v
}

// version returns the zero value, which is the latest, if none of the flags was given.
func (v *versionFlags) version() (lakeio.Version, error) {
	switch flags := v.cmd.Flags(); {
	case flags.Changed("snapshot"):
		return lakeio.AtSnapshot(lakeio.SnapshotID(v.snapshot)), nil
	case flags.Changed("tag"):
		return lakeio.AtTag(v.tag), nil
	case flags.Changed("as-of"):
		instant, err := parseInstant(v.asOf)
		return lakeio.AsOf(instant), err
	default:
		return lakeio.Version{}, nil
	}
}

// parseInstant reads times as the commands print them, and shorter forms.
func parseInstant(text string) (time.Time, error) {
	for _, clock := range []string{"", "T15:04:05", " 15:04:05", "T15:04", " 15:04"} {
		for _, zone := range []string{"", "Z07:00", "Z0700", "Z07"} {
			if instant, err := time.Parse(time.DateOnly+clock+zone, text); err == nil {
				return instant, nil
			}
		}
	}
	return time.Time{}, invalid(`%q is not a time; write it as "2025-06-30 14:00:00" or 2025-06-30T14:00:00+02:00`, text)
}

// resolve returns the id of the chosen snapshot, or nil if none of the flags was given.
func (v *versionFlags) resolve(ctx context.Context, table *lakeio.Table) (*lakeio.SnapshotID, error) {
	version, err := v.version()
	if err != nil || version == (lakeio.Version{}) {
		return nil, err
	}
	pinned, err := table.Pin(ctx, version)
	return pinned.Snapshot, err
}

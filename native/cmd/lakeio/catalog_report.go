package main

import (
	"fmt"
	"strings"
	"time"

	lakeio "lakeio/native"
	"lakeio/native/cmd/lakeio/internal/render"
)

func (a *app) printRestore(r lakeio.RestoreReport) (err error) {
	switch a.format {
	case render.Table:
		err = a.printLines(restoreLines(r))
	case render.CSV:
		columns := []string{"table", "snapshot", "missing_files", "sound_snapshot", "expired_snapshots", "unclaimed_files"}
		err = printEach(a, r.Tables, nil, columns, func(t lakeio.RestoredTable) []any {
			return []any{t.Name, t.Snapshot, len(t.MissingFiles), t.SoundSnapshot, t.ExpiredSnapshots.String(), t.UnclaimedFiles}
		})
	default:
		err = a.printJSON(r)
	}
	var damaged []string
	for _, t := range r.Tables {
		if len(t.MissingFiles) > 0 {
			damaged = append(damaged, t.Name)
		}
	}
	if len(damaged) > 0 {
		return fmt.Errorf("%w: files are missing from the latest snapshot of %s", errDamage, strings.Join(damaged, ", "))
	}
	return err
}

func restoreLines(r lakeio.RestoreReport) []string {
	lines := []string{fmt.Sprintf("Restored %s into %s from %s.", counted(len(r.Tables), "table"), r.Catalog, r.Backup)}
	if r.Catalog == "" {
		lines[0] = fmt.Sprintf("This dry run changed nothing. A restore from %s would give:", r.Backup)
	}
	if r.Exact {
		lines = append(lines, "The backup has every commit.")
	} else {
		lines = append(lines, fmt.Sprintf("The lake is as it was at %s. Whatever was committed later is not in it.", r.Time.Format(time.RFC3339)))
	}
	if r.Retired != "" {
		lines = append(lines, fmt.Sprintf("The old catalog %s is retired. Connect with the new one.", r.Retired))
	} else if r.Catalog != "" {
		lines = append(lines, "Restart every job and service that was connected to the old catalog.")
	}
	for _, t := range r.Tables {
		lines = append(lines, fmt.Sprintf("%s: snapshot %d", t.Name, t.Snapshot))
		for _, note := range restoreNotes(t) {
			lines = append(lines, "  "+note)
		}
	}
	for _, t := range r.UnknownTables {
		lines = append(lines, fmt.Sprintf("%s: a table that the backup does not have; nothing will delete its %s (%s)",
			t.Folder, counted(t.Files, "file"), render.Bytes(t.Bytes)))
	}
	return lines
}

func restoreNotes(t lakeio.RestoredTable) (notes []string) {
	note := func(applies bool, format string, args ...any) {
		if applies {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	note(t.OtherWarehouse, "its files are in another warehouse; run this command for that one too")
	if len(t.MissingFiles) > 0 {
		note(true, "DAMAGED: it lacks %s, and reads that need one fail; `lakeio check` names them", counted(len(t.MissingFiles), "file"))
		note(t.SoundSnapshot > 0, "put them back from a copy, or roll back to snapshot %d, the newest that is whole", t.SoundSnapshot)
		note(t.SoundSnapshot == 0, "no snapshot is whole; put the files back from a copy, or overwrite or drop the table")
	}
	note(len(t.ExpiredSnapshots) > 0, "snapshots whose files are gone, now expired: %s", t.ExpiredSnapshots)
	note(len(t.DroppedTags) > 0, "tags of those, now dropped: %s", strings.Join(t.DroppedTags, ", "))
	note(len(t.StrandedConsumers) > 0, "consumers that needed those, and cannot resume: %s", strings.Join(t.StrandedConsumers, ", "))
	note(t.GivenUpWrites > 0, "unfinished writes whose files are gone, now given up: %d", t.GivenUpWrites)
	note(t.UnclaimedFiles > 0, "%s (%s) of later or unfinished writes, kept from vacuum; see `lakeio catalog unclaimed`",
		counted(t.UnclaimedFiles, "file"), render.Bytes(t.UnclaimedBytes))
	return notes
}

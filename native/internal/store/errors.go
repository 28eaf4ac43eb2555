package store

import (
	"context"

	"lakeio/native/internal/errs"
)

// The failures that every store reports in the same words.

var errUploadEnded = errs.New(errs.InvalidInput, "the upload is already finished or aborted")

// cancelled returns nil while ctx is live.
func cancelled(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return errs.New(errs.Cancelled, "the operation was cancelled: %w", err)
	}
	return nil
}

func alreadyExists(location string) error {
	return errs.New(errs.AlreadyExists, "%s already exists", location)
}

func replaced(location string) error {
	return errs.New(errs.Storage, "%s was replaced while it was being read; read it again", location)
}

func wrongSize(location string, actual, expected int64) error {
	return errs.New(errs.Corrupt, "%s has %d bytes, not the %d expected: it was truncated or replaced",
		location, actual, expected)
}

func checkRange(location string, size, offset int64, length int) error {
	if offset < 0 || offset > size-int64(length) {
		return errs.New(errs.Corrupt, "%s is truncated or damaged: it has %d bytes, too few for %d at offset %d",
			location, size, length, offset)
	}
	return nil
}

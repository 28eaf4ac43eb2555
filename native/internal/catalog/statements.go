package catalog

import (
	"context"
	"slices"
	"strconv"
	"strings"
)

// count is exec that returns the number of rows changed.
func (tx *transaction) count(ctx context.Context, query string, args ...any) (rows int64, err error) {
	result, err := tx.conn.ExecContext(ctx, query, args...)
	if err == nil {
		rows, err = result.RowsAffected()
	}
	return rows, tx.classify(ctx, err)
}

func (tx *transaction) exec(ctx context.Context, query string, args ...any) error {
	_, err := tx.conn.ExecContext(ctx, query, args...)
	return tx.classify(ctx, err)
}

// one scans the row of a query that has at most one.
func (tx *transaction) one(ctx context.Context, query string, args []any, columns ...any) (found bool, err error) {
	err = tx.each(ctx, query, args, columns, func() { found = true })
	return found, err
}

// placeholders returns "($first, ...)" with count members.
func placeholders(first, count int) string {
	members := make([]string, count)
	for i := range members {
		members[i] = "$" + strconv.Itoa(first+i)
	}
	return "(" + strings.Join(members, ", ") + ")"
}

// inBatches completes a query that ends in IN, and its arguments, with each batch of values in turn.
func inBatches[T ~string](tx *transaction, query string, args []any, values []T, run func(string, []any) error) error {
	for batch := range slices.Chunk(values, tx.dialect.batch) {
		all := slices.Clip(args)
		for _, value := range batch {
			all = append(all, string(value))
		}
		if err := run(query+" "+placeholders(len(args)+1, len(batch)), all); err != nil {
			return err
		}
	}
	return nil
}

// execIn is exec for a statement that ends in IN.
func execIn[T ~string](ctx context.Context, tx *transaction, query string, args []any, values []T) error {
	return inBatches(tx, query, args, values, func(query string, args []any) error {
		return tx.exec(ctx, query, args...)
	})
}

// eachIn is each for a query that ends in IN.
func eachIn[T ~string](
	ctx context.Context, tx *transaction, query string, args []any, values []T, columns []any, visit func(),
) error {
	return inBatches(tx, query, args, values, func(query string, args []any) error {
		return tx.each(ctx, query, args, columns, visit)
	})
}

// insertRows completes a statement that ends in VALUES with a row for each item, whose values the
// function appends.
func insertRows[T any](ctx context.Context, tx *transaction, insert string, items []T, values func([]any, *T) []any) error {
	var args []any
	var query string
	for batch := range slices.Chunk(items, tx.dialect.batch) {
		previous := len(args)
		args = args[:0]
		for i := range batch {
			args = values(args, &batch[i])
		}
		if len(args) != previous {
			rows, width := make([]string, len(batch)), len(args)/len(batch)
			for i := range rows {
				rows[i] = placeholders(1+i*width, width)
			}
			query = insert + " " + strings.Join(rows, ", ")
		}
		if err := tx.exec(ctx, query, args...); err != nil {
			return err
		}
	}
	return nil
}

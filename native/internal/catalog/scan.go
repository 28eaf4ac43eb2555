package catalog

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"reflect"
)

// each scans every row of a query into columns, and calls visit after each. It reads the driver's
// rows itself: sql.Rows costs a goroutine a query, and converts named integer types through text.
func (tx *transaction) each(ctx context.Context, query string, args, columns []any, visit func()) error {
	values := make([]driver.NamedValue, len(args))
	for i, arg := range args {
		value, err := driver.DefaultParameterConverter.ConvertValue(arg)
		if err != nil {
			return tx.classify(ctx, err)
		}
		values[i] = driver.NamedValue{Ordinal: i + 1, Value: value}
	}
	var damage error
	err := tx.conn.Raw(func(conn any) (err error) {
		rows, err := conn.(driver.QueryerContext).QueryContext(ctx, query, values)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, rows.Close()) }()
		row := make([]driver.Value, len(rows.Columns()))
		for ctx.Err() == nil {
			// The comparison is exact, because a broken connection's error may wrap io.EOF.
			if err := rows.Next(row); err == io.EOF { //nolint:errorlint // See above.
				return nil
			} else if err != nil {
				return err
			}
			for i, column := range columns {
				if !assign(column, row[i]) {
					damage = fmt.Errorf("the column %s holds a %T that does not fit it", rows.Columns()[i], row[i])
					return nil
				}
			}
			visit()
		}
		return ctx.Err()
	})
	if damage != nil {
		return tx.corrupt(damage)
	}
	return tx.classify(ctx, err)
}

// assign stores a value through a pointer to an integer, a string or bytes, if it fits. A pointer
// to any takes the driver's own value, which lasts until the next row.
func assign(column any, value driver.Value) bool {
	if raw, ok := column.(*any); ok {
		*raw = value
		return true
	}
	target := reflect.ValueOf(column).Elem()
	switch value := value.(type) {
	case int64:
		switch {
		case target.CanInt() && !target.OverflowInt(value):
			target.SetInt(value)
		case target.CanUint() && value >= 0 && !target.OverflowUint(uint64(value)):
			target.SetUint(uint64(value))
		default:
			return false
		}
		return true
	case string:
		return assignText(target, value)
	case []byte:
		return assignText(target, value)
	default:
		return false
	}
}

func assignText[T string | []byte](target reflect.Value, value T) bool {
	switch {
	case target.Kind() == reflect.String:
		target.SetString(string(value))
	case target.Kind() != reflect.Slice:
		return false
	case len(value) == 0:
		target.SetZero()
	default:
		// This copies, since the driver may reuse its bytes.
		target.SetBytes(append([]byte(nil), value...))
	}
	return true
}

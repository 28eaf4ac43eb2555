package faults

import (
	"bytes"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"strings"
)

var (
	errStatement = errors.New("injected catalog fault")
	errHungUp    = fmt.Errorf("injected loss of the connection: %w", io.ErrUnexpectedEOF)
)

// Connector puts every SQL statement under the plan, BEGIN, COMMIT and ROLLBACK among them.
func (p *Plan) Connector(inner driver.Connector) driver.Connector { return connector{inner, p} }

type connector struct {
	driver.Connector
	plan *Plan
}

// Connect is no point of its own: whether a call needs it depends on the pool, and its failure
// looks like that of the BEGIN.
func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	if c.plan.Crashed() {
		return nil, errStatement
	}
	inner, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return conn{inner.(driverConn), c.plan}, nil
}

type driverConn interface {
	driver.Conn
	driver.ExecerContext
	driver.QueryerContext
	driver.SessionResetter
}

type conn struct {
	driverConn
	plan *Plan
}

func (c conn) enter(query string) (Step, error) {
	step := c.plan.Enter(SQL, strings.Join(strings.Fields(query), " "))
	if step.Reach == Passing {
		return step, errHungUp
	}
	return step, errStatement
}

func (c conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (result driver.Result, err error) {
	step, failure := c.enter(query)
	err = step.Run(failure, func() (err error) {
		result, err = c.driverConn.ExecContext(ctx, query, args)
		return err
	})
	return result, err
}

// QueryContext fails a query that has run in the place of the end of its rows.
func (c conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	step, failure := c.enter(query)
	if step.Kind == Before {
		return nil, failure
	}
	inner, err := c.driverConn.QueryContext(ctx, query, args)
	if err != nil {
		return nil, err
	}
	result := &rows{columns: inner.Columns()}
	for result.end == nil {
		row := make([]driver.Value, len(result.columns))
		if result.end = inner.Next(row); result.end == nil {
			result.left = append(result.left, owned(row))
		}
	}
	if result.left = result.left[:step.Share(len(result.left))]; step.Kind != "" {
		result.end = failure
	}
	return result, inner.Close()
}

// owned copies the bytes that the driver may reuse.
func owned(row []driver.Value) []driver.Value {
	for i, value := range row {
		if data, ok := value.([]byte); ok {
			row[i] = bytes.Clone(data)
		}
	}
	return row
}

type rows struct {
	columns []string
	left    [][]driver.Value
	end     error
}

func (r *rows) Columns() []string { return r.columns }

func (r *rows) Close() error { return nil }

func (r *rows) Next(row []driver.Value) error {
	if len(r.left) == 0 {
		return r.end
	}
	copy(row, r.left[0])
	r.left = r.left[1:]
	return nil
}

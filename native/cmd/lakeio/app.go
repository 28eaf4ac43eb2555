package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	lakeio "lakeio/native"
	"lakeio/native/cmd/lakeio/internal/progress"
	"lakeio/native/cmd/lakeio/internal/render"
	"lakeio/native/internal/errs"
)

// app is one run of the command. Commands reach the process only through it, so that tests can run
// many at once.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	environment    []string
	// The widths are 0 unless the stream is a terminal.
	stdoutWidth, stderrWidth int
	stdoutIsFile             bool

	warehouse, catalog string
	options            []string
	format             render.Format
	wide               bool

	// started is false while the command line is being checked.
	started bool
	lakes   []*lakeio.Lake
	bars    []*progress.Bar
}

// run runs a command line, and returns the exit code.
func (a *app) run(ctx context.Context, args []string) int {
	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...)) // nil would mean os.Args
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)

	command := root
	err := func() (err error) {
		defer errs.Recover(&err)
		command, err = root.ExecuteContextC(ctx)
		return err
	}()
	a.endProgress()
	for _, lake := range a.lakes {
		err = errors.Join(err, lake.Shutdown(ctx))
	}
	return a.exit(ctx, command, err)
}

// getenv returns a variable of the environment, or "".
func (a *app) getenv(name string) string {
	for _, entry := range slices.Backward(a.environment) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

const optionVariablePrefix = "LAKEIO_OPTION_"

// optionOfVariable turns S3_ACCESS_KEY_ID into s3.access-key-id, and SPILL_DIR into spill-dir.
func optionOfVariable(name string) string {
	name = strings.ReplaceAll(strings.ToLower(name), "_", "-")
	if store, rest, ok := strings.Cut(name, "-"); ok && (store == "s3" || store == "hdfs") {
		return store + "." + rest
	}
	return name
}

// access returns the lake options. Those of the command line win over the environment's.
func (a *app) access() (lakeio.Access, error) {
	options := map[string]string{}
	for _, entry := range a.environment {
		name, value, _ := strings.Cut(entry, "=")
		if name, ok := strings.CutPrefix(name, optionVariablePrefix); ok && value != "" {
			options[optionOfVariable(name)] = value
		}
	}
	given, err := pairs("--option", a.options)
	maps.Copy(options, given)
	return lakeio.Access{Options: options}, err
}

// config returns the lake that the flags and the environment name.
func (a *app) config() (lakeio.Config, error) {
	access, err := a.access()
	config := lakeio.Config{Warehouse: a.warehouse, Catalog: a.catalog, Access: access}
	if config.Warehouse == "" {
		config.Warehouse = a.getenv("LAKEIO_WAREHOUSE")
	}
	if config.Catalog == "" {
		config.Catalog = a.getenv("LAKEIO_CATALOG")
	}
	if err == nil && config.Warehouse == "" {
		err = invalid("no warehouse is named; give --warehouse, or set LAKEIO_WAREHOUSE")
	}
	return config, err
}

// connect opens a lake that exists. It is closed when the command ends.
func (a *app) connect(ctx context.Context) (*lakeio.Lake, error) { return a.open(ctx, true) }

// connectOrCreate is connect for the commands that may start a new lake.
func (a *app) connectOrCreate(ctx context.Context) (*lakeio.Lake, error) { return a.open(ctx, false) }

func (a *app) open(ctx context.Context, mustExist bool) (*lakeio.Lake, error) {
	config, err := a.config()
	if err != nil {
		return nil, err
	}
	config.MustExist = mustExist
	lake, err := lakeio.Connect(ctx, config)
	if err != nil {
		if len(a.options) > 0 && strings.HasPrefix(err.Error(), "there is no option") {
			err = fmt.Errorf("%w (--option is for the lake; a table's options go in --table-option)", err)
		}
		return nil, err
	}
	a.lakes = append(a.lakes, lake)
	return lake, nil
}

// table connects, and opens a table.
func (a *app) table(ctx context.Context, name string) (*lakeio.Table, error) {
	lake, err := a.connect(ctx)
	if err != nil {
		return nil, err
	}
	return lake.Table(ctx, name)
}

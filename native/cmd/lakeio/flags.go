package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	lakeio "lakeio/native"
	"lakeio/native/internal/options"
)

// arguments checks the number of arguments, and names the one that is missing. A name in brackets
// may be left out, and the last may end in "..." to take any more.
func arguments(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < len(names) && !strings.HasPrefix(names[len(args)], "[") {
			return invalid("%s is missing", strings.TrimSuffix(names[len(args)], "..."))
		}
		if len(args) > len(names) && (len(names) == 0 || !strings.Contains(names[len(names)-1], "...")) {
			return invalid("the argument %q is one too many", args[len(names)])
		}
		return nil
	}
}

// pairs reads the values of a repeated name=value flag. Its error quotes none: they may be secret.
func pairs(flag string, given []string) (map[string]string, error) {
	parsed := make(map[string]string, len(given))
	for _, pair := range given {
		name, value, ok := strings.Cut(pair, "=")
		// With a colon in place of "=", a secret that ends in "=" would pass for part of the name.
		if name = strings.TrimSpace(name); !ok || name == "" || flag == "--option" && strings.ContainsAny(name, ": ") {
			return nil, invalid("%s takes name=value", flag)
		}
		parsed[name] = value
	}
	return parsed, nil
}

// filterFlag returns the condition of a --filter flag, or nil if it was not given. An empty one is
// an error, so that an unset shell variable does not select every row.
func filterFlag(cmd *cobra.Command) (*lakeio.Filter, error) {
	flag := cmd.Flags().Lookup("filter")
	if !flag.Changed {
		return nil, nil
	}
	return lakeio.ParseFilter(flag.Value.String())
}

// durationFlag is a length of time as table options spell it, which includes days.
type durationFlag struct{ value *time.Duration } // nil until it is given

func addDuration(cmd *cobra.Command, name, usage string) *durationFlag {
	f := &durationFlag{}
	cmd.Flags().Var(f, name, usage)
	return f
}

func (f *durationFlag) Set(text string) error {
	f.value = new(time.Duration)
	if err := options.Duration(f.value)(strings.TrimSpace(text)); err != nil {
		return fmt.Errorf("it %w", err)
	}
	return nil
}

func (*durationFlag) String() string { return "" }

func (*durationFlag) Type() string { return "time" }

func (f *durationFlag) or(otherwise time.Duration) time.Duration {
	if f.value == nil {
		return otherwise
	}
	return *f.value
}

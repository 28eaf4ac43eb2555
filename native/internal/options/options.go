// Package options parses the text of lake and table options.
package options

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/suggest"
)

// Parser reads an option's text into its setting. Its error completes "the value ...".
type Parser func(text string) error

// Unknown is the error for an option that is not among the known ones.
func Unknown(name string, known []string) error {
	return errs.New(errs.InvalidInput, "there is no option %q; the nearest is %q", name, suggest.Nearest(name, known))
}

// Parse runs the parser, and names the option in its error.
func (p Parser) Parse(name, text string) error {
	if err := p(strings.TrimSpace(text)); err != nil {
		return errs.New(errs.InvalidInput, "option %s: the value %q %w", name, text, err)
	}
	return nil
}

// Bool parses true or false, in any case.
func Bool(into *bool) Parser {
	return func(text string) error {
		if *into = strings.EqualFold(text, "true"); !*into && !strings.EqualFold(text, "false") {
			return errors.New("must be true or false")
		}
		return nil
	}
}

// Int parses a whole number from least to most.
func Int(into *int, least, most int) Parser {
	return func(text string) (err error) {
		if *into, err = strconv.Atoi(text); err != nil || *into < least || *into > most {
			return fmt.Errorf("must be a whole number from %d to %d", least, most)
		}
		return nil
	}
}

// OneOf parses one of the choices, in any case.
func OneOf[T ~string](into *T, choices ...string) Parser {
	return func(text string) error {
		at := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, text) })
		if at < 0 {
			return fmt.Errorf("is not one of %s; the nearest is %q", strings.Join(choices, ", "), suggest.Nearest(text, choices))
		}
		*into = T(choices[at])
		return nil
	}
}

// As in Flink, KB and KiB are both 1024 bytes.
var sizeUnits = map[int64][]string{
	1:       {"", "b", "bytes"},
	1 << 10: {"k", "kb", "kib"},
	1 << 20: {"m", "mb", "mib"},
	1 << 30: {"g", "gb", "gib"},
	1 << 40: {"t", "tb", "tib"},
}

// Size parses a number of bytes, such as "512 MiB", of at least leastKiB.
func Size(into *int64, leastKiB int64) Parser {
	return func(text string) error {
		var ok bool
		if *into, ok = quantity(text, sizeUnits); !ok || *into < leastKiB<<10 {
			return fmt.Errorf(`must be a size such as "512 MiB", of at least %d KiB`, leastKiB)
		}
		return nil
	}
}

var timeUnits = map[int64][]string{
	int64(time.Millisecond): {"ms", "millisecond", "milliseconds"},
	int64(time.Second):      {"s", "sec", "second", "seconds"},
	int64(time.Minute):      {"m", "min", "minute", "minutes"},
	int64(time.Hour):        {"h", "hour", "hours"},
	int64(24 * time.Hour):   {"d", "day", "days"},
}

// Duration parses a length of time, such as "7 d".
func Duration(into *time.Duration) Parser {
	return func(text string) error {
		nanos, ok := quantity(text, timeUnits)
		if *into = time.Duration(nanos); !ok && text != "0" {
			return errors.New(`must be a time such as "7 d", in ms, s, min, h or d, of at most 100 years`)
		}
		return nil
	}
}

func quantity(text string, units map[int64][]string) (int64, bool) {
	unit := strings.TrimLeft(text, "0123456789.")
	number, err := strconv.ParseFloat(strings.TrimSuffix(text, unit), 64)
	for factor, names := range units {
		if total := number * float64(factor); err == nil && total < math.MaxInt64/2 &&
			slices.Contains(names, strings.ToLower(strings.TrimSpace(unit))) {
			return int64(total), true
		}
	}
	return 0, false
}

// Text takes any text that is not empty.
func Text(into *string) Parser {
	return func(text string) error {
		if *into = text; text == "" {
			return errors.New("must not be empty")
		}
		return nil
	}
}

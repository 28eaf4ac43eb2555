package main

import (
	"fmt"

	"github.com/spf13/cobra"

	lakeio "lakeio/native"
)

func (a *app) versionCommand() *cobra.Command {
	return a.addFormat(&cobra.Command{
		Use:     "version",
		Short:   "Print the release, and the newest format that it reads",
		Example: "  lakeio version --format json",
		Args:    arguments(),
		RunE: func(*cobra.Command, []string) error {
			return a.report(fmt.Sprintf("lakeio %s (format %d)", lakeio.Release, lakeio.FormatVersion),
				"version", lakeio.Release, "format", lakeio.FormatVersion)
		},
	})
}

package main

import (
	"errors"

	"github.com/spf13/cobra"

	lakeio "lakeio/native"
)

func (a *app) listCommand() *cobra.Command {
	return a.addFormat(&cobra.Command{
		Use:   "list [DATABASE]",
		Short: "List the tables",
		Example: `  lakeio list
  lakeio list shop --format json`,
		Args: arguments("[DATABASE]"),
		RunE: func(cmd *cobra.Command, args []string) error {
			lake, err := a.connect(cmd.Context())
			if err != nil {
				return err
			}
			database := ""
			if len(args) > 0 {
				database = args[0]
			}
			names, err := lake.Tables(cmd.Context(), database)
			if err != nil {
				return err
			}
			rows := make([][]any, len(names))
			for i, name := range names {
				rows[i] = []any{name}
			}
			return a.printRows([]string{"name"}, rows)
		},
	})
}

func (a *app) dropCommand() *cobra.Command {
	var ifExists bool
	cmd := a.addFormat(&cobra.Command{
		Use:   "drop TABLE",
		Short: "Drop a table and delete its files",
		Long:  "Drop a table and delete its files, with all its snapshots and tags. This cannot be undone.",
		Example: `  lakeio drop shop.orders
  lakeio drop shop.orders --if-exists`,
		Args: arguments("TABLE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			lake, err := a.connect(cmd.Context())
			if err != nil {
				return err
			}
			switch err := lake.DropTable(cmd.Context(), args[0]); {
			case ifExists && errors.Is(err, lakeio.ErrNotFound):
				return a.report("There is no table "+args[0]+".", "table", args[0], "dropped", false)
			case err != nil:
				return err
			}
			return a.report("Dropped "+args[0]+".", "table", args[0], "dropped", true)
		},
	})
	cmd.Flags().BoolVar(&ifExists, "if-exists", false, "succeed if there is no such table")
	return cmd
}

func (a *app) renameCommand() *cobra.Command {
	return a.addFormat(&cobra.Command{
		Use:     "rename TABLE NEW_NAME",
		Short:   "Rename a table, or move it to another database",
		Long:    "Rename a table, or move it to another database. No file moves, and running writers carry on.",
		Example: "  lakeio rename shop.orders shop.old_orders",
		Args:    arguments("TABLE", "NEW_NAME"),
		RunE: func(cmd *cobra.Command, args []string) error {
			lake, err := a.connect(cmd.Context())
			if err != nil {
				return err
			}
			if err := lake.RenameTable(cmd.Context(), args[0], args[1]); err != nil {
				return err
			}
			return a.report("Renamed "+args[0]+" to "+args[1]+".", "table", args[1])
		},
	})
}

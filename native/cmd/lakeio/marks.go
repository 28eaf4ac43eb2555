package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	lakeio "lakeio/native"
)

// withList makes "NOUN TABLE" list the things, and adds "NOUN list TABLE" and the other commands.
func (a *app) withList(noun *cobra.Command, others ...*cobra.Command) *cobra.Command {
	noun.Args = arguments("TABLE")
	noun.AddCommand(a.addFormat(&cobra.Command{
		Use:     "list TABLE",
		Short:   "List the " + noun.Name() + " by name",
		Example: "  lakeio " + noun.Name() + " list shop.orders --format json",
		Args:    noun.Args,
		RunE:    noun.RunE,
	}))
	noun.AddCommand(others...)
	return a.addFormat(noun)
}

func (a *app) tagsCommand() *cobra.Command {
	return a.withList(&cobra.Command{
		Use:     "tags TABLE",
		Aliases: []string{"tag"},
		Short:   "List, create and drop the names that keep snapshots",
		Example: `  lakeio tags shop.orders
  lakeio tags create shop.orders before-import`,
		RunE: a.onTable(func(ctx context.Context, table *lakeio.Table, _ []string) error {
			tags, err := table.Tags(ctx)
			return printEach(a, tags, err, []string{"name", "snapshot", "created"}, func(t lakeio.Tag) []any {
				return []any{t.Name, t.Snapshot, t.Created}
			})
		}),
	}, a.createTagCommand(), a.dropMarkCommand("tag", "eod", "Its snapshot may then expire.", (*lakeio.Table).DropTag))
}

func (a *app) createTagCommand() *cobra.Command {
	cmd := a.addFormat(&cobra.Command{
		Use:   "create TABLE NAME",
		Short: "Name a snapshot, by default the latest, and keep it from expiring",
		Example: `  lakeio tags create shop.orders audited
  lakeio tags create shop.orders first --snapshot 1`,
		Args: arguments("TABLE", "NAME"),
	})
	version := addVersion(cmd, "name")
	cmd.RunE = a.onTable(func(ctx context.Context, table *lakeio.Table, args []string) error {
		chosen, err := version.resolve(ctx, table)
		if err != nil {
			return err
		}
		id, err := table.CreateTag(ctx, args[0], chosen)
		if err != nil {
			return err
		}
		return a.report(fmt.Sprintf("Tagged snapshot %d as %s.", id, args[0]), "name", args[0], "snapshot", id)
	})
	return cmd
}

func (a *app) consumersCommand() *cobra.Command {
	return a.withList(&cobra.Command{
		Use:     "consumers TABLE",
		Aliases: []string{"consumer"},
		Short:   "List, move and drop the stored positions of readers of changes",
		Long: `A consumer is a reader of changes with a stored position: the last snapshot that it has read.
Expiry keeps what it still needs, until it has been idle for consumer.expiration-time.`,
		Example: `  lakeio consumers shop.orders
  lakeio consumers set shop.orders billing latest`,
		RunE: a.onTable(func(ctx context.Context, table *lakeio.Table, _ []string) error {
			consumers, err := table.Consumers(ctx)
			if err != nil {
				return err
			}
			d, err := table.Describe(ctx)
			return printEach(a, consumers, err, []string{"name", "snapshot", "behind", "updated"}, func(c lakeio.Consumer) []any {
				return []any{c.Name, c.Snapshot, d.Snapshot - c.Snapshot, c.Updated}
			})
		}),
	}, a.setConsumerCommand(), a.dropMarkCommand("consumer", "billing", "What it has not read may then expire.", (*lakeio.Table).DropConsumer))
}

func (a *app) setConsumerCommand() *cobra.Command {
	return a.addFormat(&cobra.Command{
		Use:     "set TABLE NAME SNAPSHOT",
		Short:   `Create or move a consumer, so that it resumes after a snapshot or "latest"`,
		Example: "  lakeio consumers set shop.orders billing 1",
		Args:    arguments("TABLE", "NAME", "SNAPSHOT"),
		RunE: a.onTable(func(ctx context.Context, table *lakeio.Table, args []string) error {
			id, err := snapshotNamed(ctx, table, args[1])
			if err != nil {
				return err
			}
			if err := table.SetConsumer(ctx, args[0], id); err != nil {
				return err
			}
			return a.report(fmt.Sprintf("%s resumes after snapshot %d.", args[0], id), "name", args[0], "snapshot", id)
		}),
	})
}

func (a *app) dropMarkCommand(noun, example, effect string, drop func(*lakeio.Table, context.Context, string) error) *cobra.Command {
	return a.addFormat(&cobra.Command{
		Use:     "drop TABLE NAME",
		Short:   "Drop a " + noun,
		Long:    "Drop a " + noun + ". " + effect,
		Example: "  lakeio " + noun + "s drop shop.orders " + example,
		Args:    arguments("TABLE", "NAME"),
		RunE: a.onTable(func(ctx context.Context, table *lakeio.Table, args []string) error {
			if err := drop(table, ctx, args[0]); err != nil {
				return err
			}
			return a.report("Dropped the "+noun+" "+args[0]+".", "name", args[0])
		}),
	})
}

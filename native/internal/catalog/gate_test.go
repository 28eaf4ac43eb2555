package catalog

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/errs"
)

func TestTheGateHoldsOthersBackUntilItsOwnerCommits(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		ctx := t.Context()
		l.commitEach("a")
		require.NoError(t, l.HoldGate(ctx, l.table, "owner", time.Hour))
		require.NoError(t, l.ReleaseGate(ctx, l.table, "stranger"))
		stream := []StagedWrite{l.stage(run("stream"))}
		done := make(chan error, 1)
		go func() { done <- failure(l.Commit(ctx, stream)) }()

		requireWaits(t, func(ctx context.Context) error { return failure(l.Commit(ctx, stream)) })
		requireWaits(t, func(ctx context.Context) error { return l.HoldGate(ctx, l.table, "second", time.Second) })
		requireWaits(t, func(ctx context.Context) error { return failure(l.Rollback(ctx, l.table, 0, "back")) })
		l.commit(l.stageIn(l.create("other"), run("free")))

		requireStale(t, failure(l.apply(Change{Gate: "owner", ReadAt: new(SnapshotID(0))})))
		require.Equal(t, gate{"owner", 1, 1000, MaxGateLease.Microseconds()}, must(l.TableByID(ctx, l.table)).gate)
		must(l.apply(Change{Gate: "owner", ReadAt: new(SnapshotID(1)), Writes: []StagedWrite{l.stage(run("update"))}}))
		require.Empty(t, must(l.TableByID(ctx, l.table)).gate.owner)
		require.NoError(t, <-done)
		require.Equal(t, []string{"a@1.0.0", "update@2.0.0", "stream@3.0.0"}, l.layout(Latest))
	})
}

func TestTheGateOpensOnReleaseAndOnExpiryByEitherClock(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		ctx, cancel := context.WithTimeout(t.Context(), MaxGateLease/2)
		defer cancel()
		requireClass(t, l.HoldGate(ctx, l.table, "owner", 0), errs.InvalidInput)
		for _, test := range []struct {
			lease time.Duration
			then  func()
		}{
			{MaxGateLease, func() { require.NoError(t, l.ReleaseGate(ctx, l.table, "owner")) }},
			{MaxGateLease, func() { l.setClock(1000 + MaxGateLease.Microseconds()) }},
			// The holder's clock was far ahead of the waiter's.
			{20 * time.Millisecond, func() { l.setClock(0) }},
		} {
			require.NoError(t, l.HoldGate(ctx, l.table, "owner", test.lease))
			test.then()
			require.NoError(t, failure(l.Commit(ctx, []StagedWrite{l.stage()})))
			require.Empty(t, must(l.TableByID(ctx, l.table)).gate.owner, "only the first waiter may pay")
		}
	})
}

func TestARenewalMakesAWaiterStartOver(t *testing.T) {
	onBothLakes(t, func(t *testing.T, l *lake) {
		ctx := t.Context()
		require.NoError(t, l.HoldGate(ctx, l.table, "owner", time.Millisecond))
		table, outlasted := must(l.TableByID(ctx, l.table)), gateTurns{}
		require.NoError(t, l.awaitGate(ctx, &gateHeld{l.table, table.gate}, outlasted))
		require.NoError(t, l.passGate(&table, "", outlasted))

		require.NoError(t, l.HoldGate(ctx, l.table, "owner", time.Millisecond))
		table = must(l.TableByID(ctx, l.table))
		require.ErrorAs(t, l.passGate(&table, "", outlasted), new(*gateHeld))
	})
}

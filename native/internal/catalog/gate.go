package catalog

// The gate lets one slow change go first, so that a busy stream cannot make it stale for ever. It
// only delays others: no commit is correct because of it, so clocks may disagree and a crash may
// forget it.

import (
	"context"
	"errors"
	"strings"
	"time"

	"lakeio/native/internal/errs"
)

// MaxGateLease is the longest lease; a longer one is cut to it. Whatever the holder's clock says,
// a waiter that sees no renewal waits for no more than the lease by its own.
const MaxGateLease = time.Minute

const (
	firstGatePause = time.Millisecond
	lastGatePause  = 16 * time.Millisecond
)

// An owner with this prefix holds back only the changes that take files away.
const rewriterPrefix = "rewrite-"

// NewRewriterID returns an owner for the gate of a compaction, which appends cannot make stale, and
// so need not wait for.
func NewRewriterID() WriteID { return rewriterPrefix + NewWriteID() }

type gate struct {
	// owner is empty if the gate is free.
	owner WriteID
	// turn counts the times that the gate was taken or renewed.
	turn                     int64
	sinceMicros, leaseMicros int64
}

func (g gate) lease() time.Duration {
	return min(time.Duration(g.leaseMicros)*time.Microsecond, MaxGateLease)
}

func (g gate) heldAt(micros int64) bool {
	return g.owner != "" && micros-g.sinceMicros < g.lease().Microseconds()
}

// admits reports whether a change may pass the gate and leave it as it is.
func (g gate) admits(c *Change) bool {
	return strings.HasPrefix(string(g.owner), rewriterPrefix) && g.owner != c.Gate &&
		len(c.Rewrites)+len(c.Remove) == 0 && c.RemoveAll == nil
}

// gateTurns holds the turn of each gate whose whole lease the caller has waited for.
type gateTurns map[TableID]int64

// gateHeld ends a transaction that must wait.
type gateHeld struct {
	table TableID
	gate  gate
}

func (*gateHeld) Error() string { return "the table's gate is held" }

// HoldGate waits until the table's gate is free, expired or the owner's, and then takes or renews
// it. While it lasts, Apply and Rollback wait unless they are the owner's. Callers that need several
// gates must take them in the order of the tables' ids.
func (c *Catalog) HoldGate(ctx context.Context, table TableID, owner WriteID, lease time.Duration) error {
	if err := owner.check(); err != nil {
		return err
	}
	if lease <= 0 {
		return errs.New(errs.InvalidInput, "the lease of a gate must be positive, not %s", lease)
	}
	err := c.pastGates(ctx, func(outlasted gateTurns) error {
		var held gate
		return c.writeTable(ctx, c.lazily(), table, func(tx *transaction, t Table) error {
			if err := tx.passGate(&t, owner, outlasted); err != nil {
				return err
			}
			held = gate{owner, t.gate.turn + 1, tx.nowMicros(), min(lease, MaxGateLease).Microseconds()}
			t.gate = held
			return tx.saveTable(ctx, &t)
		}, func(_ context.Context, _ *transaction, t Table) (bool, error) {
			return t.gate == held, nil
		})
	})
	return c.preliminary(err)
}

// ReleaseGate frees the table's gate if the owner holds it, and otherwise does nothing.
func (c *Catalog) ReleaseGate(ctx context.Context, table TableID, owner WriteID) error {
	if err := owner.check(); err != nil {
		return err
	}
	return c.writeTable(ctx, c.lazily(), table, func(tx *transaction, t Table) error {
		if t.gate.owner != owner {
			return nil
		}
		t.gate = gate{turn: t.gate.turn}
		return tx.saveTable(ctx, &t)
	}, func(_ context.Context, _ *transaction, t Table) (bool, error) {
		return t.gate.owner != owner, nil
	})
}

// passGate frees the gate of a locked table, or gives a gateHeld. The caller saves the table.
func (c *Catalog) passGate(table *Table, owner WriteID, outlasted gateTurns) error {
	g := table.gate
	if g.owner != owner && g.heldAt(c.nowMicros()) && outlasted[table.ID] != g.turn {
		return &gateHeld{table.ID, g}
	}
	table.gate = gate{turn: g.turn}
	return nil
}

// pastGates repeats try, after a wait outside any transaction, for as long as it meets a held gate.
func (c *Catalog) pastGates(ctx context.Context, try func(outlasted gateTurns) error) error {
	outlasted := gateTurns{}
	for {
		err := try(outlasted)
		held, ok := errors.AsType[*gateHeld](err)
		if !ok {
			return err
		}
		if err := c.awaitGate(ctx, held, outlasted); err != nil {
			return err
		}
	}
}

// awaitGate returns when the turn that the caller met is over.
func (c *Catalog) awaitGate(ctx context.Context, held *gateHeld, outlasted gateTurns) error {
	began, now := time.Now(), held.gate
	for pause := firstGatePause; now == held.gate && now.heldAt(c.nowMicros()); pause = min(2*pause, lastGatePause) {
		left := now.lease() - time.Since(began)
		if left <= 0 {
			outlasted[held.table] = now.turn
			return nil
		}
		if err := c.sleepAbout(ctx, min(pause, left)); err != nil {
			return err
		}
		err := c.readTable(ctx, held.table, func(_ *transaction, t Table) error {
			now = t.gate
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

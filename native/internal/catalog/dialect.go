package catalog

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// dialect holds all that differs between the databases once they are connected. Both take $1, $2
// as placeholders.
type dialect struct {
	// types spells the words in braces of the migrations.
	types *strings.Replacer
	// beginRead starts a transaction that sees one state throughout. beginWrite starts one in
	// which each statement sees all that was committed before it.
	beginRead, beginWrite string
	// beginLazy is beginWrite for a transaction that a crash of the database's machine may undo.
	// endLazy, if any, must follow it on the same connection.
	beginLazy, endLazy string
	// rowLock ends a SELECT, and holds its rows until the transaction ends.
	rowLock string
	// migrationLock, if any, excludes other migrations when there may be no row to lock yet.
	migrationLock string
	// lockAllTables, if any, waits for the holders of every table's lock, and keeps out new ones.
	lockAllTables string
	// mayIdle, if any, lets a transaction that beginWrite started wait for its client without limit.
	mayIdle string
	// listTables names the SQL tables that are ours, or that have no business being there.
	listTables string
	// setUp, if any, runs outside a transaction, once the database is known to be new or ours.
	setUp string

	// writers is how many transactions of one Catalog may take locks at once.
	writers int
	// queueSuffix, if any, turns the catalog's path into that of the file on which its writers queue.
	queueSuffix string
	// batch is the most rows that one statement names. Batches only save round trips.
	batch int

	// embedded says that the database runs in its users' processes, and so cannot crash without them.
	embedded bool
	// idleTime, unless it is zero, is how long a connection is kept unused.
	idleTime time.Duration

	// busy reports an error that goes away if the transaction starts again, and lost one of the
	// connection. They are retried after pauses that grow to about pause, for as long as patience, or
	// without end if that is zero.
	busy, lost      func(error) bool
	pause, patience time.Duration
	// damaged reports an error that means that the stored data or the SQL tables are wrong.
	damaged func(error) bool
	// denied reports an error that means that this user may not do that.
	denied func(error) bool
	// readOnly says that it is known beforehand that nothing may be written.
	readOnly bool
}

var sqliteDialect = dialect{
	types:     strings.NewReplacer("{text}", "TEXT", "{bytes}", "BLOB", "{clustered}", " WITHOUT ROWID"),
	beginRead: "BEGIN",
	// This locks the whole file, which stands in for every other lock.
	beginWrite:  "BEGIN IMMEDIATE",
	beginLazy:   "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE",
	endLazy:     "PRAGMA synchronous = FULL",
	listTables:  "SELECT name FROM sqlite_schema WHERE type = 'table'",
	setUp:       "PRAGMA journal_mode = WAL",
	writers:     1,
	queueSuffix: "-queue",
	batch:       1,
	embedded:    true,
	lost:        func(error) bool { return false },
	busy:        sqliteCodeIn(sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL),
	pause:       4 * time.Millisecond,
	denied:      sqliteCodeIn(sqlite3.SQLITE_READONLY),
	// Our statements are fixed, so SQLITE_ERROR means that a table or a column is missing.
	damaged: sqliteCodeIn(
		sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT),
}

// The timeout frees the locks of a client that vanished.
const postgresBeginWrite = "BEGIN ISOLATION LEVEL READ COMMITTED; " +
	"SET LOCAL idle_in_transaction_session_timeout = '60s'"

var postgresDialect = dialect{
	types:      strings.NewReplacer("{text}", `TEXT COLLATE "C"`, "{bytes}", "BYTEA", "{clustered}", ""),
	beginRead:  "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
	beginWrite: postgresBeginWrite,
	beginLazy:  postgresBeginWrite + "; SET LOCAL synchronous_commit = off",
	rowLock:    " FOR UPDATE",
	// The number is "lakeio" in ASCII.
	migrationLock: "SELECT pg_advisory_xact_lock(119165669435759)",
	lockAllTables: "LOCK TABLE lakeio_tables IN EXCLUSIVE MODE",
	mayIdle:       "SET LOCAL idle_in_transaction_session_timeout = 0",
	listTables: `SELECT tablename FROM pg_catalog.pg_tables
		WHERE schemaname = current_schema() AND starts_with(tablename, 'lakeio_')`,
	writers: 4,
	batch:   64,
	// A cluster's tasks connect only to register a write, and must not use up the server's slots.
	idleTime: 2 * time.Second,
	lost:     postgresLost,
	busy: postgresCodeIn(
		"40001", // serialization_failure
		"40P01", // deadlock_detected
		"53300", // too_many_connections
		"55P03", // lock_not_available
		"57P03", // cannot_connect_now
	),
	pause:    200 * time.Millisecond,
	patience: time.Minute,
	denied: postgresCodeIn(
		"25006", // read_only_sql_transaction
		"42501", // insufficient_privilege
	),
	damaged: postgresCodeIn(
		"23505", // unique_violation
		"42703", // undefined_column
		"42P01", // undefined_table
		"XX001", // data_corrupted
		"XX002", // index_corrupted
	),
}

func sqliteCodeIn(codes ...int) func(error) bool {
	return func(err error) bool {
		const primaryCode = 0xff
		cause, ok := errors.AsType[*sqlite.Error](err)
		return ok && slices.Contains(codes, cause.Code()&primaryCode)
	}
}

func postgresCodeIn(codes ...string) func(error) bool {
	return func(err error) bool {
		cause, ok := errors.AsType[*pgconn.PgError](err)
		return ok && slices.Contains(codes, cause.Code)
	}
}

/*
 * lakeio: a native engine for streaming lakehouse tables.
 *
 * This header is the whole contract of liblakeio.so. Unless a function says otherwise:
 *
 * Results  It returns LAKEIO_OK or an error code, and puts the message in `call`. On an error it
 *          writes no output parameter, and has committed nothing (but see LAKEIO_COMMIT_UNKNOWN).
 * Text     Strings are UTF-8 and end in NUL. Input strings are only borrowed. Output strings
 *          belong to the caller, who gives them to lakeio_free.
 *          An output that only reports a snapshot may be NULL.
 * JSON     Options and metadata are JSON. NULL stands for "{}". An unknown key in a request is
 *          refused; later releases may add keys to a reply.
 * Arrow    Rows cross as Arrow C streams or struct arrays. An input stream or array is consumed:
 *          the function releases it before it returns, on success and on error, and keeps no
 *          pointer into it. An input schema is only borrowed. Outputs belong to the caller, who
 *          releases them from any thread; a batch outlives its stream and every handle.
 * Handles  They are checked and never reused: a closed or wrong one gives LAKEIO_INVALID_INPUT.
 * Threads  Any thread may make any call at any time. Calls on one writer take turns. A stream is
 *          for one thread at a time, as Arrow specifies.
 * Fork     In a child forked after the library was loaded, calls give LAKEIO_FORKED and release
 *          callbacks free nothing. The library cannot be unloaded.
 */
#ifndef LAKEIO_H
#define LAKEIO_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The Arrow C data and stream interfaces, under the guards that their specification prescribes. */

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
  const char *format;
  const char *name;
  const char *metadata;
  int64_t flags;
  int64_t n_children;
  struct ArrowSchema **children;
  struct ArrowSchema *dictionary;
  void (*release)(struct ArrowSchema *);
  void *private_data;
};

struct ArrowArray {
  int64_t length;
  int64_t null_count;
  int64_t offset;
  int64_t n_buffers;
  int64_t n_children;
  const void **buffers;
  struct ArrowArray **children;
  struct ArrowArray *dictionary;
  void (*release)(struct ArrowArray *);
  void *private_data;
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
  int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
  int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
  const char *(*get_last_error)(struct ArrowArrayStream *);
  void (*release)(struct ArrowArrayStream *);
  void *private_data;
};

#endif

/* ---- Basics ---- */

/* Rises when functions or JSON keys are added. Nothing is ever removed or changed. */
#define LAKEIO_ABI_VERSION 3

enum lakeio_code {
  LAKEIO_OK = 0,
  LAKEIO_INVALID_INPUT = 1,    /* a bad argument, option, row or handle */
  LAKEIO_NOT_FOUND = 2,        /* no such database, table, snapshot or file */
  LAKEIO_ALREADY_EXISTS = 3,   /* the name is taken */
  LAKEIO_CONFLICT = 4,         /* another operation came first; nothing was committed */
  LAKEIO_COMMIT_UNKNOWN = 5,   /* the commit may have landed: commit the same write again */
  LAKEIO_SNAPSHOT_EXPIRED = 6, /* the snapshot is no longer kept */
  LAKEIO_CORRUPT = 7,          /* a file or the catalog is damaged */
  LAKEIO_STORAGE_ERROR = 8,    /* the disk, the object store or the database failed or refused */
  LAKEIO_CANCELLED = 9,        /* lakeio_cancel or lakeio_close ended the call */
  LAKEIO_INTERNAL = 10,        /* a bug in lakeio; only this call or handle failed */
  LAKEIO_FORKED = 11           /* the process is a forked child */
};

/* What a row means. The first four have the numbers of Flink's RowKind. */
enum lakeio_change {
  LAKEIO_INSERT = 0,        /* +I */
  LAKEIO_UPDATE_BEFORE = 1, /* -U, a retraction */
  LAKEIO_UPDATE_AFTER = 2,  /* +U */
  LAKEIO_DELETE = 3,        /* -D, a retraction */
  LAKEIO_FORGET = 4,        /* an explicit delete: the key starts afresh under every engine */
  LAKEIO_SET = 5            /* an explicit update: this is the merged row, whatever came before */
};

/* A lake, a table, a writer or a cancel token. Zero is never a handle. */
typedef uint64_t lakeio_handle;

#define LAKEIO_MESSAGE_SIZE 2040

/* The context of one call. Zero it before use. Passing NULL gives up the message. */
typedef struct lakeio_call {
  lakeio_handle cancel;              /* in: a token that can end this call, or 0 */
  char message[LAKEIO_MESSAGE_SIZE]; /* out: the cause and the remedy, after an error */
} lakeio_call;

/* The LAKEIO_ABI_VERSION of the loaded library. It must be at least the one you built against. */
int lakeio_abi_version(void);

/* Frees a string that the library returned. NULL is allowed. */
void lakeio_free(char *text);

/*
 * Describes the library:
 *   {"version": "0.5.0", "format_version": 1, "handles": 3, "memory_bytes": 1048576}
 * "handles" counts open handles, streams and unreleased batches. "memory_bytes" is the off-heap
 * memory in use, including batches that the caller holds.
 * With a token in `call` the reply also has "progress": {"done": 8192, "total": 50000}, the stored
 * rows that the scans, compactions and rescales under that token have got through, and expect. The
 * total is 0 where it is unknown, and grows if work is redone.
 */
int lakeio_info(char **info_json, lakeio_call *call);

/*
 * Closes any handle, after cancelling and awaiting the calls that run on it. Closing a writer
 * discards the rows that it has not prepared. Closing a lake closes its tables and writers, and
 * makes its streams fail with LAKEIO_CANCELLED. It then waits for the compaction and expiry that
 * its commits started in the background, unless the call is cancelled.
 */
int lakeio_close(lakeio_handle handle, lakeio_call *call);

/* Makes a token for lakeio_call.cancel. Closing a token does not cancel anything. */
int lakeio_token_create(lakeio_handle *token, lakeio_call *call);

/*
 * Ends, with LAKEIO_CANCELLED, every present and future call that uses the token, and the streams
 * that such calls returned. It does not wait. A commit that is already under way completes, and
 * its call reports that.
 */
int lakeio_cancel(lakeio_handle token, lakeio_call *call);

/*
 * The lakeio_code behind the last failure of a stream that this library returned, or LAKEIO_OK.
 * Arrow's callbacks can only return errno values. For consumers that take the stream away, the
 * text of get_last_error starts with the class, as in "Corrupt: ...".
 */
int lakeio_stream_code(const struct ArrowArrayStream *stream);

/* ---- Lakes and databases ---- */

/*
 * Opens a lake, and creates it if the warehouse is new.
 *   {"warehouse": "/data/lake", "s3://bucket/prefix" or "hdfs://host:port/path",
 *    "catalog": "sqlite:///absolute/path",       needed for a remote warehouse
 *    "options": {"memory-limit": "1 GiB"},       lake options; the values are strings
 *    "environment": {"AWS_REGION": "eu-west-1"}, replaces the process's AWS_*, HADOOP_* and KRB5*
 *                                                variables, which the library sees only as they
 *                                                were when it was loaded
 *    "lazy": true,                               open the catalog when first needed; for tasks
 *                                                that only read splits
 *    "splits_only": true,                        need no catalog, and only read splits; a missing
 *                                                file then gives LAKEIO_SNAPSHOT_EXPIRED
 *    "shared": true}                             one memory limit and one set of threads for all
 *                                                such lakes of the process whose memory-limit,
 *                                                threads and spill-dir are equal
 */
int lakeio_connect(const char *config_json, lakeio_handle *lake, lakeio_call *call);

/* Lists the databases in order: ["default", "shop"]. */
int lakeio_database_list(lakeio_handle lake, char **names_json, lakeio_call *call);

/* Creates a database. lakeio_table_create does so too, where it needs one. */
int lakeio_database_create(lakeio_handle lake, const char *name, lakeio_call *call);

/* Drops a database. One that holds tables, and "default", give LAKEIO_INVALID_INPUT. */
int lakeio_database_drop(lakeio_handle lake, const char *name, lakeio_call *call);

/* ---- Tables ---- */

/* Lists the tables of a database, or of all if it is NULL, in order: ["shop.orders"]. */
int lakeio_table_list(lakeio_handle lake, const char *database, char **names_json,
                      lakeio_call *call);

/*
 * Creates and opens the table "db.table", or "table" in the database "default". `schema` is a
 * struct of its columns; the metadata of each field is kept.
 *   {"primary_key": ["id"], "partition_by": [], "options": {"bucket": "8"}, "comment": "...",
 *    "properties": {"flink.watermark": "..."}}     an engine's own notes, which are only kept
 */
int lakeio_table_create(lakeio_handle lake, const char *name, const struct ArrowSchema *schema,
                        const char *definition_json, lakeio_handle *table, lakeio_call *call);

/* Opens a table. The handle always sees the table's latest state. */
int lakeio_table_open(lakeio_handle lake, const char *name, lakeio_handle *table,
                      lakeio_call *call);

/*
 * Opens a table by the "id" of its description, whatever it is called now. With a `schema_version`
 * other than 0 the handle keeps the columns of that version, so that a running job outlives changes
 * to the table: it describes, writes and reads them under the names that they had. Reading a column
 * that has since been dropped or has changed its type gives LAKEIO_CONFLICT.
 */
int lakeio_table_reopen(lakeio_handle lake, const char *id, int64_t schema_version,
                        lakeio_handle *table, lakeio_call *call);

/* Drops a table and deletes its files. */
int lakeio_table_drop(lakeio_handle lake, const char *name, lakeio_call *call);

/* Gives a table a new name, in any database. Its open handles carry on. */
int lakeio_table_rename(lakeio_handle lake, const char *name, const char *new_name,
                        lakeio_call *call);

/*
 * Gives the table's columns and its description. Either output may be NULL.
 *   {"id": "<uuid>", "name": "shop.orders", "comment": "", "primary_key": ["id"],
 *    "partition_by": [], "options": {...as they were set...}, "properties": {},
 *    "schema_version": 2,              counts the changes to all of the above but the name
 *    "snapshot": 7,                    the latest; 0 before the first commit
 *    "buckets": 4,                     0 if the rows are unordered
 *    "bucket_key": ["id"],             the columns that are hashed
 *    "partitions": [{"transform": "bucket", "parameter": 8, "column": "id"}],   partition_by,
 * parsed "merge_engine": "deduplicate",    "" for a keyless table "uses_update_before": false}
 * whether a -U that its +U follows affects the result
 */
int lakeio_table_describe(lakeio_handle table, struct ArrowSchema *schema, char **description_json,
                          lakeio_call *call);

/*
 * Streams facts about the table.
 *   {"what": "snapshots"}             id, time, operation, added_files, removed_files, added_rows
 *   {"what": "files", "snapshot": 3}  path, rows, bytes, bucket, run, snapshot, partition; by
 *                                     default of the latest snapshot
 *   {"what": "partitions"}            partition, rows, bytes, files, snapshot (the last to add a
 *                                     file); it also takes a "snapshot"
 *   {"what": "tags"}                  name, snapshot, created
 *   {"what": "consumers"}             name, snapshot, updated
 */
int lakeio_table_inspect(lakeio_handle table, const char *request_json,
                         struct ArrowArrayStream *out, lakeio_call *call);

/*
 * Merges runs into fewer files, which never changes what a scan returns. {"full": true} leaves
 * one run in each bucket, and {"purge": true} also forgets the retractions of a sequence field.
 * {"filter": ...} takes only the partitions that may hold such rows. {"part": 3, "parts": 16} takes
 * one share of the buckets; the shares never conflict, so many machines can compact one table.
 * {"order": {"sort_by": ["a", "b"]}}, or "zorder_by", rewrites each partition of a keyless table
 * in the order of those columns.
 * Replies with the new snapshot, or with the latest if there was nothing to do:
 *   {"id": 8, "time_micros": 1767225600000000, "operation": "compact"}
 * Before the first commit the latest snapshot is {"id": 0, "time_micros": 0, "operation": ""}.
 */
int lakeio_table_compact(lakeio_handle table, const char *request_json, char **snapshot_json,
                         lakeio_call *call);

/*
 * Makes a JSON array of changes to the table's definition, in order, all or none.
 *   {"action": "add_column", "column": "address.zip", "field": 0}
 *   {"action": "add_top_column", "column": "a.b", "field": 0}  the name is not a path
 *   {"action": "widen_column", "column": "qty", "field": 1}
 *   {"action": "rename_column", "column": "a", "name": "b"}
 *   {"action": "drop_column", "column": "b"}
 *   {"action": "allow_null", "column": "c"}
 *   {"action": "move_column", "column": "c", "name": "a"}     after its sibling a; "" for first
 *   {"action": "set_metadata", "column": "c", "field": 2}     replaces the column's metadata
 *   {"action": "set_options", "options": {"write-only": "true"}}
 *   {"action": "reset_options", "names": ["write-only"]}
 *   {"action": "set_properties", "options": {"owner": "sales"}}
 *   {"action": "reset_properties", "names": ["owner"]}
 *   {"action": "partition_by", "names": ["day(ts)"]}
 *   {"action": "set_comment", "comment": "..."}
 * "field" is a position in `fields`, a struct that gives the type and the metadata. It may be NULL
 * if no change needs it. The parts of lists and maps are named "element", "key" and "value".
 */
int lakeio_table_alter(lakeio_handle table, const char *changes_json,
                       const struct ArrowSchema *fields, lakeio_call *call);

/*
 * Works on the table's history and its files. A "version" is an object with the keys of
 * lakeio_scan that choose a snapshot. `reply_json` may be NULL.
 *   request                                                   reply
 *   {"action": "pin", "version": {"tag": "eod"}}              {"snapshot": 3, "schema_version": 2}
 *   {"action": "rollback", "version": {"snapshot": 3}}        a snapshot
 *   {"action": "rescale", "buckets": 16}                      a snapshot
 *   {"action": "create_tag", "name": "eod", "snapshot": 3}    {"snapshot": 3}, or the latest
 *   {"action": "drop_tag", "name": "eod"}                     {}
 *   {"action": "set_consumer", "name": "etl", "snapshot": 3}  {}; the last that it has consumed
 *   {"action": "drop_consumer", "name": "etl"}                {}
 *   {"action": "expire_snapshots", "retain_last": 1,          {"expired": 6}
 *    "older_than_micros": 0}
 *   {"action": "vacuum", "older_than_micros": 0,              {"paths": [...]}
 *    "dry_run": true}
 *   {"action": "publish_iceberg"}                             {"location": "...", "version": 1,
 *                                                              "snapshot": 3}; see docs/iceberg.md
 *   {"action": "withdraw_iceberg"}                            {}
 *   {"action": "find_commit", "name": "job-7/42"}             the snapshot of the commit that had
 *                                                             this id or mark, or null
 *   {"action": "replace", "name": "shop.orders"}              {}; takes that name, and in the same
 *                                                             step drops the table that has it
 * The numbers of expiry and vacuum default to the table's options. What "pin" gives can be added to
 * scans, which then all read the snapshot and the schema that the version meant at that moment.
 */
int lakeio_table_manage(lakeio_handle table, const char *request_json, char **reply_json,
                        lakeio_call *call);

/* ---- Writing ---- */

/*
 * Opens a writer. Columns of its input match the table's by name.
 *   {"change_column": "op"}  this input column is not stored; it holds "+I", "-U", "+U" or "-D",
 *                            or integers of enum lakeio_change
 *   {"change": 4}            every row has this lakeio_change; with LAKEIO_FORGET the input needs
 *                            only the key columns
 *   {"evolve_schema": true}  the input's new columns are added, and its wider ones widened, in the
 *                            same commit
 * After any error the writer has discarded its unprepared rows, and repeats the error.
 */
int lakeio_writer_open(lakeio_handle table, const char *options_json, lakeio_handle *writer,
                       lakeio_call *call);

/* Adds all rows of a stream. Its callbacks run on the calling thread. */
int lakeio_writer_write(lakeio_handle writer, struct ArrowArrayStream *rows, lakeio_call *call);

/* Adds one batch, a struct array. Its buffers are free for reuse when the call returns. */
int lakeio_writer_write_batch(lakeio_handle writer, const struct ArrowSchema *schema,
                              struct ArrowArray *batch, lakeio_call *call);

/*
 * The first phase of a commit: makes the rows added so far durable, but not visible. Replies with
 * a staged write, a self-contained JSON object for lakeio_commit that any process may hold for
 * later, or with NULL if there were no rows. The writer then starts on its next write. The object's
 * "rows" and "bytes" are as stored; its other keys are private.
 */
int lakeio_writer_prepare(lakeio_handle writer, char **staged_json, lakeio_call *call);

/*
 * Both phases at once. Replies with a snapshot, as lakeio_table_compact does. After
 * LAKEIO_COMMIT_UNKNOWN, calling it again settles that commit.
 */
int lakeio_writer_commit(lakeio_handle writer, char **snapshot_json, lakeio_call *call);

/*
 * The second phase: publishes a JSON array of staged writes in one transaction. The writes of one
 * table become one snapshot, in which they apply in the array's order. A write that is already
 * committed is passed over, so repeating a commit is safe. Replies with an array that holds, for
 * each write, the snapshot that published it.
 */
int lakeio_commit(lakeio_handle lake, const char *staged_json, char **snapshots_json,
                  lakeio_call *call);

/*
 * Stages what is not rows, so that lakeio_commit makes it once, in order with the table's writes.
 *   {"action": "alter", "changes": [...]}  those of lakeio_table_alter, but not "partition_by"
 *   {"action": "truncate"}                 removes all rows, and those of earlier writes
 * Both reply with a staged write. `fields` may be NULL. Its schema gives the changes' types. If it
 * has a row, that is what the table's rows so far read as in each "add_top_column".
 *   {"action": "after", "writes": [...]}   replies {"table": 17}, a handle that must be closed
 * That table describes, scans, gets, writes and stages as if those staged writes were committed.
 * What it stages is committed with them or after them. Other calls see the table as it is.
 */
int lakeio_table_stage(lakeio_handle table, const char *request_json,
                       struct ArrowArrayStream *fields, char **reply_json, lakeio_call *call);

/* Gives up a JSON array of staged writes and deletes their files. Committed ones are left alone. */
int lakeio_abort(lakeio_handle lake, const char *staged_json, lakeio_call *call);

/*
 * Changes the rows that match "filter", or all if there is none, in one commit. Replies with a
 * snapshot, as lakeio_table_compact does.
 *   {"operation": "delete", "filter": "qty = 0"}     `rows` is NULL
 *   {"operation": "update", "filter": "id = 7"}      `rows` has one row: the columns to set
 *   {"operation": "overwrite", "filter": "day = 3"}  `rows` take their place; the options of
 *                                                    lakeio_writer_open apply
 */
int lakeio_table_modify(lakeio_handle table, const char *request_json,
                        struct ArrowArrayStream *rows, char **snapshot_json, lakeio_call *call);

/*
 * lakeio_commit for one table, as the end of a job. Replies as lakeio_table_compact does.
 *   {"writes": [...],         staged writes; there may be none
 *    "id": "query-7/42",      if a commit had this id, that is the reply, and the writes that it
 * did not publish are given up; it makes any operation safe to repeat "marks": ["job-7/42"],   only
 * recorded, for "find_commit" "operation": "append"}   the default, or: "overwrite" the writes
 * replace the rows that match "filter", or all "overwrite_partitions"    they replace the
 * partitions that they have rows for "update", "delete"        they are the result of a statement
 * that read the rows of "filter", or all, in "read_snapshot". In a keyless table they replace
 * "splits", which were planned with "whole_files". The statement takes effect before the plain
 * writes that were committed since it read. Any other change to those partitions gives
 * LAKEIO_CONFLICT. After an error the writes are still staged.
 */
int lakeio_table_commit(lakeio_handle table, const char *request_json, char **snapshot_json,
                        lakeio_call *call);

/* ---- Reading ---- */

/*
 * Streams the merged rows of one snapshot.
 *   {"columns": ["id", "qty"],  by default all; [] gives batches with rows but no columns
 *    "filter": "qty > 0",       SQL WHERE text, or a JSON tree (docs/filters.md)
 *    "limit": 10,
 *    "snapshot": 3,             or "tag": "eod", or "as_of_micros": 1767225600000000, read with the
 *                               schema that it had; by default the latest, with the present schema
 *    "changes_after": 1,        not the snapshot's rows, but the changes that lead to it from this
 *                               one, with the columns _change_type and _snapshot; 0 is the start
 *    "net": true}               those as if of one commit; the snapshots between need not be kept
 * Every array has offset 0, and is of the type that lakeio_table_describe gives: strings, binaries,
 * lists and maps have 32-bit offsets (the first need not be 0), and decimals have 128 bits. The
 * validity buffer is NULL where there is no NULL. A keyed table's rows come in no fixed order.
 */
int lakeio_scan(lakeio_handle table, const char *scan_json, struct ArrowArrayStream *out,
                lakeio_call *call);

/*
 * Streams the merged rows of some keys, each once, reading only the pages that may hold them.
 * `scan_json` is as for lakeio_scan, without "changes_after".
 */
int lakeio_get(lakeio_handle table, const char *scan_json, struct ArrowArrayStream *keys,
               struct ArrowArrayStream *out, lakeio_call *call);

/* Counts the rows that lakeio_scan would return. */
int lakeio_scan_count(lakeio_handle table, const char *scan_json, int64_t *rows, lakeio_call *call);

/*
 * Divides a scan into splits that can be read apart. A limit applies to each split. `scan_json` is
 * as for lakeio_scan, and may also have:
 *   {"split_bytes": 67108864,  cut what is larger into ranges of keys or of rows
 *    "buckets": 4,             each split has the rows of one of so many hash buckets, however many
 *                              the files were written for
 *    "lanes": 8,               with "buckets": each has those of one lane. A partition's bucket is
 *                              always in the same lane, so a lane's splits, read in order, keep the
 *                              order of each key
 *    "by_file": true,          in a keyless table: each has the rows of one file, or of one whole
 *                              bucket if the table has a bucket-key
 *    "whole_files": true}      the same, with all the rows of each that may match the filter
 * The reply is {"snapshot": 7, "splits": [...]}. Splits of changes come commit by commit. A split
 * is self-contained and holds no secret. These of its keys are public, and left out if 0 or false:
 *   "rows", "bytes"            as stored, before the merge and the filter
 *   "exact"                    reading gives just that many rows
 *   "lane"                     its lane, or without "lanes" its bucket
 *   "file"                     names the file or the bucket, under "by_file" and "whole_files"
 *   "snapshot", "time_micros"  the snapshot, and for changes the time of that commit
 */
int lakeio_scan_plan(lakeio_handle table, const char *scan_json, char **plan_json,
                     lakeio_call *call);

/*
 * Streams one split without the catalog, leaving out its first `skip_rows` rows. A split always
 * gives the same rows in the same order, so a reader can resume from a count.
 */
int lakeio_split_read(lakeio_handle lake, const char *split_json, int64_t skip_rows,
                      struct ArrowArrayStream *out, lakeio_call *call);

/* ---- Plain Parquet files, with no catalog ---- */

/*
 * Streams any Parquet file, in its order. All but "uri" is optional, and as for lakeio_scan and
 * lakeio_connect.
 *   {"uri": "s3://b/k.parquet", "columns": [...], "filter": "...", "limit": 10,
 *    "options": {...}, "environment": {...}}
 * Or it streams a split of lakeio_parquet_files. Calls that are "shared" and agree on "options" and
 * "environment" also share their connections.
 *   {"split": {...}, "options": {...}, "environment": {...}, "shared": true}
 */
int lakeio_parquet_read(const char *request_json, struct ArrowArrayStream *out, lakeio_call *call);

/*
 * Writes a stream as one Parquet file, which appears, or replaces the old one, only when whole.
 *   {"uri": "out.parquet", "compression": "zstd", "options": {...}, "environment": {...}}
 * To push batches instead, give this request, with "shared" if you like, to lakeio_writer_open with
 * the table 0. The first batch, which may be empty, decides the columns. lakeio_writer_commit makes
 * the file appear, and replies with snapshot 0. lakeio_writer_prepare leaves it durable but out of
 * sight, for "publish". Either ends the writer; closing it before that discards the file.
 */
int lakeio_parquet_write(const char *request_json, struct ArrowArrayStream *rows,
                         lakeio_call *call);

/*
 * Works on sets of files, for an engine that spreads the work over tasks; docs/parquet.md has the
 * rules. Every request may have "options", "environment" and "shared". `reply_json` may be NULL.
 *
 * "describe" and "plan" take a source:
 *   {"uris": ["s3://b/folder"],  files, folders, or patterns of them
 *    "recursive": true,          take all subfolders, and no columns from their names
 *    "ignore_case": true}        in the names of columns
 * "describe" fills `schema` with the columns that they can all be read as.
 *   {"footers": 1}               look into only so many files
 * "plan" borrows `schema`, the columns to read them as, and replies {"splits": [...]}. It takes the
 * "columns", "filter" and "limit" of lakeio_scan_plan. A split has "bytes", and if it is "exact",
 * as it is with no columns and no filter, its "rows".
 *   {"split_bytes": 134217728,   cut larger files between row groups, and pack smaller ones
 *    "tasks": 16}                make splits smaller if there would be fewer than this
 *
 * "check", "publish" and "discard" take a job, and reply {}:
 *   {"uri": "s3://b/folder",
 *    "mode": "append",           or "overwrite", or "create": LAKEIO_ALREADY_EXISTS if it has files
 *    "writes": [...],            files that were prepared directly in that folder
 *    "names": ["0-ab.parquet"]}  all that any attempt may have prepared; no other job's
 * "check" refuses now what "publish" would. "publish" makes the writes appear, one by one, and then
 * deletes what an overwrite replaces; an error in that last step leaves the writes published. If
 * one cannot appear it takes back the others, or else gives LAKEIO_COMMIT_UNKNOWN. It ends as
 * "discard" does, which removes what is still out of sight under the names, as far as it can.
 */
int lakeio_parquet_files(const char *request_json, struct ArrowSchema *schema, char **reply_json,
                         lakeio_call *call);

#ifdef __cplusplus
}
#endif

#endif

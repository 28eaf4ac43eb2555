/* What the C tests share: checks, a table of (id, name) rows, and hand-made Arrow input. */
#ifndef HARNESS_H
#define HARNESS_H

#define _POSIX_C_SOURCE 200809L

#include <stdint.h>
#include <string.h>

#include "lakeio.h"

struct test {
  const char *name;
  void (*run)(void);
};

#define TEST(function) {#function, function}

/* Each list ends with a NULL name. */
extern const struct test argument_tests[], handle_tests[], arrow_tests[], host_tests[],
    table_tests[];

/* The context of calls on the main thread. */
extern lakeio_call call;

void check(int holds, const char *what, const char *file, int line);
void expect_code(int want, int got, const char *what, const char *file, int line);

#define CHECK(condition) check((condition) != 0, #condition, __FILE__, __LINE__)
#define EXPECT(code, result) expect_code(code, result, #result, __FILE__, __LINE__)
#define OK(result) EXPECT(LAKEIO_OK, result)
#define INVALID(result) EXPECT(LAKEIO_INVALID_INPUT, result)

/* Each test finds a new lake with the empty table "t", keyed by id. */
extern lakeio_handle lake, table;
extern char lake_config[];

int64_t info_number(const char *key);
int64_t count_rows(void);
void commit_rows(int64_t first_id, int64_t rows);
void pause_briefly(void);

/* Reads and releases the stream's batches, checking each row. Returns the code that ended it. */
int drain(struct ArrowArrayStream *stream, int64_t *rows);

/* A row is an id and the name "n<id>". */
extern struct ArrowSchema row_schema;
void make_batch(struct ArrowArray *batch, int64_t first_id, int64_t rows);
void check_name(const struct ArrowArray *names, int64_t row, int64_t id);

/* Batches from make_batch that are not yet released. Releasing one overwrites its buffers. */
extern int live_batches;

#define SOURCE_ROWS 1000
#define SOURCE_FAILURE "the sensor is unplugged"

/* The script and the record of an input stream. */
struct source {
  int batches;                 /* how many it gives, of SOURCE_ROWS each */
  int fails;                   /* whether it then fails, rather than ends */
  void (*on_batch)(int index); /* may be NULL */
  int given, releases;
};

void make_stream(struct ArrowArrayStream *stream, struct source *source);

#endif

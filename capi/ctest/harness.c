/* Usage: ctest NEW_FOLDER [PART_OF_A_NAME]. The first failure ends the run. */
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { HANG_SECONDS = 180 };

lakeio_call call;
lakeio_handle lake, table;
char lake_config[4200];

void check(int holds, const char *what, const char *file, int line) {
  if (!holds) {
    fprintf(stderr, "FAIL %s:%d: %s\n  last message: %s\n", file, line, what, call.message);
    _exit(1);
  }
}

void expect_code(int want, int got, const char *what, const char *file, int line) {
  if (got != want) {
    fprintf(stderr, "wanted code %d, got %d\n", want, got);
  }
  check(got == want, what, file, line);
}

int64_t info_number(const char *key) {
  char *info;
  OK(lakeio_info(&info, &call));
  const char *found = strstr(info, key);
  CHECK(found != NULL);
  int64_t number = strtoll(strchr(found, ':') + 1, NULL, 10);
  lakeio_free(info);
  return number;
}

int64_t count_rows(void) {
  int64_t rows = -1;
  OK(lakeio_scan_count(table, NULL, &rows, &call));
  return rows;
}

void commit_rows(int64_t first_id, int64_t rows) {
  lakeio_handle writer;
  struct ArrowArray batch;
  char *snapshot;
  make_batch(&batch, first_id, rows);
  OK(lakeio_writer_open(table, NULL, &writer, &call));
  OK(lakeio_writer_write_batch(writer, &row_schema, &batch, &call));
  OK(lakeio_writer_commit(writer, &snapshot, &call));
  lakeio_free(snapshot);
  OK(lakeio_close(writer, &call));
}

void pause_briefly(void) {
  nanosleep(&(struct timespec){.tv_nsec = 1000 * 1000}, NULL);
}

int drain(struct ArrowArrayStream *stream, int64_t *rows) {
  *rows = 0;
  for (;;) {
    struct ArrowArray batch;
    if (stream->get_next(stream, &batch) != 0) {
      return lakeio_stream_code(stream);
    }
    if (batch.release == NULL) {
      return LAKEIO_OK;
    }
    const int64_t *ids = batch.children[0]->buffers[1];
    for (int64_t row = 0; row < batch.length; row++) {
      check_name(batch.children[1], row, ids[row]);
    }
    *rows += batch.length;
    batch.release(&batch);
  }
}

static void run(const struct test *test, const char *folder) {
  alarm(HANG_SECONDS);
  snprintf(lake_config, sizeof lake_config, "{\"warehouse\": \"%s/%s\"}", folder, test->name);
  OK(lakeio_connect(lake_config, &lake, &call));
  OK(lakeio_table_create(lake, "t", &row_schema, "{\"primary_key\": [\"id\"]}", &table, &call));

  test->run();

  /* The test may have closed the lake already. Whatever it did, nothing may be left. */
  lakeio_close(lake, NULL);
  CHECK(live_batches == 0);
  CHECK(info_number("\"handles\"") == 0);
  CHECK(info_number("\"memory_bytes\"") == 0);
}

int main(int argc, char **argv) {
  const struct test *lists[] = {argument_tests, table_tests, handle_tests, arrow_tests, host_tests};
  int passed = 0;
  CHECK(argc >= 2);
  setvbuf(stdout, NULL, _IONBF, 0);
  for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
    for (const struct test *test = lists[i]; test->name != NULL; test++) {
      if (argc == 2 || strstr(test->name, argv[2]) != NULL) {
        printf("%s ... ", test->name);
        run(test, argv[1]);
        printf("ok\n");
        passed++;
      }
    }
  }
  printf("%d passed, 0 failed\n", passed);
  return passed == 0;
}

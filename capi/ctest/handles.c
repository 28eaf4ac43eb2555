/* Handles are checked, never reused and never leaked. */
#include "harness.h"

#include <dirent.h>

static void wrong_handles_are_refused(void) {
  lakeio_handle out, token;
  int64_t rows;
  char *text;
  OK(lakeio_token_create(&token, &call));
  const lakeio_handle not_tables[] = {0, UINT64_MAX, table + 1000, lake, token};
  for (size_t i = 0; i < sizeof not_tables / sizeof *not_tables; i++) {
    INVALID(lakeio_scan_count(not_tables[i], NULL, &rows, &call));
    INVALID(lakeio_writer_open(not_tables[i], NULL, &out, &call));
  }
  INVALID(lakeio_table_open(table, "t", &out, &call));
  INVALID(lakeio_writer_commit(table, &text, &call));
  INVALID(lakeio_cancel(lake, &call));
  INVALID(lakeio_close(0, &call));

  lakeio_call with_wrong_token = {.cancel = lake};
  INVALID(lakeio_scan_count(table, NULL, &rows, &with_wrong_token));
  OK(lakeio_close(token, &call));
}

static void a_closed_handle_is_refused_and_not_reused(void) {
  lakeio_handle again;
  int64_t rows;
  OK(lakeio_close(table, &call));
  INVALID(lakeio_close(table, &call));
  OK(lakeio_table_open(lake, "t", &again, &call));
  CHECK(again != table);
  INVALID(lakeio_scan_count(table, NULL, &rows, &call));
  CHECK(strstr(call.message, "closed") != NULL);
}

static void closing_a_lake_closes_its_tables_and_writers(void) {
  lakeio_handle writer;
  struct ArrowArray batch;
  char *text;
  make_batch(&batch, 0, 100);
  OK(lakeio_writer_open(table, NULL, &writer, &call));
  OK(lakeio_writer_write_batch(writer, &row_schema, &batch, &call));
  OK(lakeio_close(lake, &call));
  INVALID(lakeio_close(lake, &call));
  INVALID(lakeio_writer_commit(writer, &text, &call));
  INVALID(lakeio_table_describe(table, NULL, &text, &call));

  OK(lakeio_connect(lake_config, &lake, &call));
  OK(lakeio_table_open(lake, "t", &table, &call));
  CHECK(count_rows() == 0);
}

static int open_descriptors(void) {
  DIR *folder = opendir("/proc/self/fd");
  CHECK(folder != NULL);
  int count = 0;
  while (readdir(folder) != NULL) {
    count++;
  }
  closedir(folder);
  return count;
}

/* Opens one of everything, and leaves a scan half read if asked to. */
static void open_and_close(lakeio_handle from, int reads) {
  lakeio_handle opened, writer, token;
  OK(lakeio_token_create(&token, &call));
  OK(lakeio_table_open(from, "t", &opened, &call));
  OK(lakeio_writer_open(opened, NULL, &writer, &call));
  if (reads) {
    struct ArrowArrayStream stream;
    struct ArrowArray batch;
    OK(lakeio_scan(opened, NULL, &stream, &call));
    CHECK(stream.get_next(&stream, &batch) == 0);
    batch.release(&batch);
    stream.release(&stream);
  }
  OK(lakeio_close(writer, &call));
  OK(lakeio_close(opened, &call));
  OK(lakeio_close(token, &call));
}

static void ten_thousand_opens_leak_nothing(void) {
  commit_rows(0, 100);
  OK(lakeio_close(lake, &call));
  int descriptors = open_descriptors();
  for (int connection = 0; connection < 200; connection++) {
    OK(lakeio_connect(lake_config, &lake, &call));
    for (int i = 0; i < 50; i++) {
      open_and_close(lake, i % 10 == 0);
    }
    CHECK(info_number("\"handles\"") == 1);
    OK(lakeio_close(lake, &call));
  }
  CHECK(open_descriptors() <= descriptors);
}

const struct test handle_tests[] = {
    TEST(wrong_handles_are_refused),
    TEST(a_closed_handle_is_refused_and_not_reused),
    TEST(closing_a_lake_closes_its_tables_and_writers),
    TEST(ten_thousand_opens_leak_nothing),
    {NULL, NULL},
};

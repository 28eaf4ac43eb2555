/* Bad arguments give an error with a message, and touch no output. */
#include "harness.h"

#include <stdlib.h>

static void version_matches_the_header(void) {
  CHECK(lakeio_abi_version() == LAKEIO_ABI_VERSION);
  CHECK(info_number("\"format_version\"") >= 1);
}

static void null_inputs_are_refused(void) {
  lakeio_handle out, writer;
  struct ArrowArrayStream stream;
  char *text;
  INVALID(lakeio_connect(NULL, &out, &call));
  INVALID(lakeio_database_create(lake, NULL, &call));
  INVALID(lakeio_database_drop(lake, NULL, &call));
  INVALID(lakeio_table_create(lake, NULL, &row_schema, NULL, &out, &call));
  INVALID(lakeio_table_create(lake, "u", NULL, NULL, &out, &call));
  INVALID(lakeio_table_open(lake, NULL, &out, &call));
  INVALID(lakeio_table_drop(lake, NULL, &call));
  INVALID(lakeio_table_inspect(table, NULL, &stream, &call));
  INVALID(lakeio_commit(lake, NULL, &text, &call));
  INVALID(lakeio_abort(lake, NULL, &call));
  INVALID(lakeio_split_read(lake, NULL, 0, &stream, &call));
  INVALID(lakeio_parquet_read(NULL, &stream, &call));
  INVALID(lakeio_parquet_read("{\"split\": {\"fields\": [{}]}}", &stream, &call));
  INVALID(lakeio_parquet_files(NULL, NULL, &text, &call));
  INVALID(lakeio_parquet_files("{\"action\": \"describe\"}", NULL, &text, &call));
  INVALID(lakeio_parquet_files("{\"action\": \"plan\"}", NULL, &text, &call));
  INVALID(lakeio_writer_open(0, NULL, &out, &call));
  INVALID(lakeio_parquet_write("{\"uri\": \"never.parquet\"}", NULL, &call));

  struct ArrowArray batch;
  make_batch(&batch, 0, 1);
  OK(lakeio_writer_open(table, NULL, &writer, &call));
  INVALID(lakeio_writer_write(writer, NULL, &call));
  INVALID(lakeio_writer_write_batch(writer, &row_schema, NULL, &call));
  INVALID(lakeio_writer_write_batch(writer, NULL, &batch, &call));

  lakeio_free(NULL);
  CHECK(lakeio_stream_code(NULL) == LAKEIO_OK || lakeio_stream_code(NULL) == LAKEIO_INVALID_INPUT);
}

static void null_outputs_are_refused(void) {
  lakeio_handle out;
  INVALID(lakeio_info(NULL, &call));
  INVALID(lakeio_token_create(NULL, &call));
  INVALID(lakeio_connect(lake_config, NULL, &call));
  INVALID(lakeio_database_list(lake, NULL, &call));
  INVALID(lakeio_table_list(lake, NULL, NULL, &call));
  INVALID(lakeio_table_open(lake, "t", NULL, &call));
  INVALID(lakeio_table_inspect(table, "{\"what\": \"files\"}", NULL, &call));
  INVALID(lakeio_writer_open(table, NULL, NULL, &call));
  INVALID(lakeio_scan(table, NULL, NULL, &call));
  INVALID(lakeio_scan_count(table, NULL, NULL, &call));
  INVALID(lakeio_scan_plan(table, NULL, NULL, &call));

  INVALID(lakeio_table_create(lake, "u", &row_schema, NULL, NULL, &call));
  EXPECT(LAKEIO_NOT_FOUND, lakeio_table_open(lake, "u", &out, &call));

  OK(lakeio_table_describe(table, NULL, NULL, &call));
}

static void a_commit_needs_no_reply(void) {
  lakeio_handle writer;
  struct ArrowArray batch;
  make_batch(&batch, 0, 5);
  OK(lakeio_writer_open(table, NULL, &writer, &call));
  OK(lakeio_writer_write_batch(writer, &row_schema, &batch, &call));
  INVALID(lakeio_writer_prepare(writer, NULL, &call));
  OK(lakeio_writer_commit(writer, NULL, &call));
  CHECK(count_rows() == 5);
}

static void the_call_may_be_null(void) {
  lakeio_handle out;
  EXPECT(LAKEIO_NOT_FOUND, lakeio_table_open(lake, "absent", &out, NULL));
  OK(lakeio_table_open(lake, "t", &out, NULL));
}

static void bad_json_is_refused(void) {
  const char *requests[] = {"{", "[1]", "7", "{} {}", "{\"colour\": 1}", "\xff\xfe"};
  for (size_t i = 0; i < sizeof requests / sizeof *requests; i++) {
    lakeio_handle out = 77;
    struct ArrowArrayStream stream = {0};
    char *text = NULL;
    int64_t rows = 77;
    call.message[0] = '\0';
    INVALID(lakeio_connect(requests[i], &out, &call));
    CHECK(call.message[0] != '\0');
    INVALID(lakeio_table_create(lake, "u", &row_schema, requests[i], &out, &call));
    INVALID(lakeio_table_inspect(table, requests[i], &stream, &call));
    INVALID(lakeio_table_compact(table, requests[i], &text, &call));
    INVALID(lakeio_writer_open(table, requests[i], &out, &call));
    INVALID(lakeio_commit(lake, requests[i], &text, &call));
    INVALID(lakeio_abort(lake, requests[i], &call));
    INVALID(lakeio_scan(table, requests[i], &stream, &call));
    INVALID(lakeio_scan_count(table, requests[i], &rows, &call));
    INVALID(lakeio_scan_plan(table, requests[i], &text, &call));
    INVALID(lakeio_split_read(lake, requests[i], 0, &stream, &call));
    INVALID(lakeio_parquet_read(requests[i], &stream, &call));
    INVALID(lakeio_parquet_files(requests[i], NULL, &text, &call));
    INVALID(lakeio_writer_open(0, requests[i], &out, &call));
    CHECK(out == 77 && rows == 77 && text == NULL && stream.release == NULL);
  }
}

static void an_unknown_key_is_named(void) {
  int64_t rows;
  INVALID(lakeio_scan_count(table, "{\"colums\": []}", &rows, &call));
  CHECK(strstr(call.message, "colums") != NULL);
}

static void a_long_message_stays_in_its_buffer(void) {
  struct {
    lakeio_call call;
    char after;
  } guarded = {.after = 'x'};
  char request[3 * LAKEIO_MESSAGE_SIZE] = "{\"";
  memset(request + 2, 'k', 2 * LAKEIO_MESSAGE_SIZE);
  strcat(request, "\": 1}");
  int64_t rows;
  INVALID(lakeio_scan_count(table, request, &rows, &guarded.call));
  CHECK(memchr(guarded.call.message, '\0', LAKEIO_MESSAGE_SIZE) != NULL);
  CHECK(guarded.after == 'x');
}

static char *array_of(const char *item) {
  char *array = malloc(strlen(item) + 3);
  CHECK(array != NULL);
  return strcat(strcat(strcpy(array, "["), item), "]");
}

static void a_staged_write_commits_once(void) {
  lakeio_handle writer;
  struct ArrowArray batch;
  char *staged, *first, *second;
  OK(lakeio_writer_open(table, NULL, &writer, &call));
  OK(lakeio_writer_prepare(writer, &staged, &call));
  CHECK(staged == NULL);

  make_batch(&batch, 0, 10);
  OK(lakeio_writer_write_batch(writer, &row_schema, &batch, &call));
  OK(lakeio_writer_prepare(writer, &staged, &call));
  OK(lakeio_close(writer, &call));
  CHECK(count_rows() == 0);

  char *writes = array_of(staged);
  OK(lakeio_commit(lake, writes, &first, &call));
  OK(lakeio_commit(lake, writes, &second, &call));
  CHECK(strcmp(first, second) == 0);
  OK(lakeio_abort(lake, writes, &call));

  struct ArrowArrayStream stream;
  int64_t rows;
  OK(lakeio_scan(table, NULL, &stream, &call));
  OK(drain(&stream, &rows));
  CHECK(rows == 10);
  stream.release(&stream);
  free(writes);
  lakeio_free(staged);
  lakeio_free(first);
  lakeio_free(second);
}

const struct test argument_tests[] = {
    TEST(version_matches_the_header),  TEST(null_inputs_are_refused),
    TEST(null_outputs_are_refused),    TEST(a_commit_needs_no_reply),
    TEST(the_call_may_be_null),        TEST(bad_json_is_refused),
    TEST(an_unknown_key_is_named),     TEST(a_long_message_stays_in_its_buffer),
    TEST(a_staged_write_commits_once), {NULL, NULL},
};

/* Who owns Arrow data, and for how long; and what becomes of malformed input. */
#include "harness.h"

#include <stdio.h>

static void first_batch(struct ArrowArray *batch) {
  struct ArrowArrayStream stream;
  OK(lakeio_scan(table, NULL, &stream, &call));
  CHECK(stream.get_next(&stream, batch) == 0);
  CHECK(batch->release != NULL && batch->length > 0);
  stream.release(&stream);
  CHECK(stream.release == NULL);
}

/* Makes the library allocate again, which would overwrite memory that it freed too soon. */
static void churn(void) {
  struct ArrowArray batch;
  commit_rows(1000000, 5000);
  first_batch(&batch);
  batch.release(&batch);
}

static void a_batch_outlives_its_stream_and_lake(void) {
  struct ArrowArray batch;
  commit_rows(0, 5000);
  first_batch(&batch);
  churn();
  OK(lakeio_close(lake, &call));
  CHECK(info_number("\"handles\"") > 0);
  CHECK(info_number("\"memory_bytes\"") > 0);

  const int64_t *ids = batch.children[0]->buffers[1];
  for (int64_t row = 0; row < batch.length; row++) {
    CHECK(ids[row] < 5000);
    check_name(batch.children[1], row, ids[row]);
  }
  batch.release(&batch);
  CHECK(batch.release == NULL);
}

static void a_child_moved_out_lives_alone(void) {
  struct ArrowArray batch;
  commit_rows(0, 5000);
  first_batch(&batch);
  int64_t last = batch.length - 1;
  int64_t id = ((const int64_t *)batch.children[0]->buffers[1])[last];

  struct ArrowArray names = *batch.children[1];
  batch.children[1]->release = NULL;
  batch.release(&batch);
  churn();
  check_name(&names, last, id);
  names.release(&names);
  CHECK(names.release == NULL);
}

static void a_schema_child_moved_out_lives_alone(void) {
  struct ArrowSchema schema;
  OK(lakeio_table_describe(table, &schema, NULL, &call));
  CHECK(schema.n_children == 2);
  struct ArrowSchema name = *schema.children[1];
  schema.children[1]->release = NULL;
  schema.release(&schema);
  CHECK(strcmp(name.name, "name") == 0 && strcmp(name.format, "u") == 0);
  name.release(&name);
  CHECK(name.release == NULL);
}

static void input_is_released_before_the_call_returns(void) {
  lakeio_handle writer;
  struct source source = {.batches = 5};
  struct ArrowArrayStream stream;
  struct ArrowArray batch;
  char *snapshot;
  OK(lakeio_writer_open(table, NULL, &writer, &call));

  make_stream(&stream, &source);
  OK(lakeio_writer_write(writer, &stream, &call));
  CHECK(source.releases == 1 && stream.release == NULL && live_batches == 0);

  make_batch(&batch, -10, 10);
  OK(lakeio_writer_write_batch(writer, &row_schema, &batch, &call));
  CHECK(batch.release == NULL && live_batches == 0);
  CHECK(row_schema.release != NULL);

  /* The input's buffers are overwritten by now, so right rows show that none was kept. */
  int64_t rows;
  OK(lakeio_writer_commit(writer, &snapshot, &call));
  lakeio_free(snapshot);
  OK(lakeio_scan(table, NULL, &stream, &call));
  OK(drain(&stream, &rows));
  CHECK(rows == 5 * SOURCE_ROWS + 10);
  stream.release(&stream);
}

static void input_is_released_when_the_call_is_refused(void) {
  struct source source = {.batches = 1};
  struct ArrowArrayStream stream;
  struct ArrowArray batch;
  make_stream(&stream, &source);
  INVALID(lakeio_writer_write(0, &stream, &call));
  CHECK(source.releases == 1);
  make_stream(&stream, &source);
  INVALID(lakeio_parquet_write("{", &stream, &call));
  CHECK(source.releases == 2);
  make_batch(&batch, 0, 1);
  INVALID(lakeio_writer_write_batch(table, &row_schema, &batch, &call));
  CHECK(live_batches == 0);
}

static void a_failing_input_stream_commits_nothing(void) {
  lakeio_handle writer;
  struct source source = {.batches = 3, .fails = 1};
  struct ArrowArrayStream stream;
  char *snapshot;
  make_stream(&stream, &source);
  OK(lakeio_writer_open(table, NULL, &writer, &call));
  INVALID(lakeio_writer_write(writer, &stream, &call));
  CHECK(strstr(call.message, SOURCE_FAILURE) != NULL);
  CHECK(source.releases == 1);

  call.message[0] = '\0';
  INVALID(lakeio_writer_commit(writer, &snapshot, &call));
  CHECK(strstr(call.message, SOURCE_FAILURE) != NULL);
  CHECK(count_rows() == 0);
}

/* Damages a batch of ten rows in the given way. Returns 0 when there are no more ways. */
static int damage(struct ArrowArray *batch, int way) {
  struct ArrowArray *ids = batch->children[0], *names = batch->children[1];
  int32_t *offsets = (int32_t *)names->buffers[1];
  switch (way) {
  case 0:
    batch->n_children = 1;
    return 1;
  case 1:
    batch->children = NULL;
    return 1;
  case 2:
    batch->children[1] = NULL;
    return 1;
  case 3:
    batch->length = -1;
    return 1;
  case 4:
    batch->offset = 1;
    return 1;
  case 5:
    ids->length = 9;
    return 1;
  case 6:
    ids->offset = -1;
    return 1;
  case 7:
    ids->buffers = NULL;
    return 1;
  case 8:
    ids->buffers[1] = NULL;
    return 1;
  case 9:
    names->n_buffers = 2;
    return 1;
  case 10:
    names->buffers[2] = NULL;
    return 1;
  case 11:
    names->null_count = 3;
    return 1;
  case 12:
    offsets[0] = -4;
    return 1;
  case 13:
    offsets[5] = 1 << 30;
    return 1;
  default:
    return 0;
  }
}

static void malformed_arrays_are_refused(void) {
  for (int way = 0;; way++) {
    lakeio_handle writer;
    struct ArrowArray batch;
    make_batch(&batch, 0, 10);
    if (!damage(&batch, way)) {
      batch.release(&batch);
      break;
    }
    OK(lakeio_writer_open(table, NULL, &writer, &call));
    int code = lakeio_writer_write_batch(writer, &row_schema, &batch, &call);
    if (code != LAKEIO_INVALID_INPUT) {
      fprintf(stderr, "with damage %d: ", way);
    }
    INVALID(code);
    CHECK(live_batches == 0);
    OK(lakeio_close(writer, &call));
  }
}

static void released_input_is_refused(void) {
  lakeio_handle writer, out;
  struct ArrowArray batch = {0};
  struct ArrowArrayStream stream = {0};
  struct ArrowSchema schema = {0};
  OK(lakeio_writer_open(table, NULL, &writer, &call));
  INVALID(lakeio_writer_write_batch(writer, &row_schema, &batch, &call));
  INVALID(lakeio_writer_write(writer, &stream, &call));
  INVALID(lakeio_table_create(lake, "u", &schema, NULL, &out, &call));
}

static void malformed_schemas_are_refused(void) {
  lakeio_handle out;
  struct ArrowSchema field = *row_schema.children[0], *fields[] = {&field};
  struct ArrowSchema schema = row_schema;
  schema.n_children = 1;
  schema.children = fields;

  const char *formats[] = {NULL, "", "?", "d:", "d:99,1", "w:-1", "tsx:", "+l", "+m"};
  for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
    field.format = formats[i];
    INVALID(lakeio_table_create(lake, "u", &schema, NULL, &out, &call));
  }

  /* A list of itself has no end. */
  field.format = "+l";
  field.n_children = 1;
  field.children = fields;
  INVALID(lakeio_table_create(lake, "u", &schema, NULL, &out, &call));

  INVALID(lakeio_table_create(lake, "u", row_schema.children[0], NULL, &out, &call));
}

const struct test arrow_tests[] = {
    TEST(a_batch_outlives_its_stream_and_lake),
    TEST(a_child_moved_out_lives_alone),
    TEST(a_schema_child_moved_out_lives_alone),
    TEST(input_is_released_before_the_call_returns),
    TEST(input_is_released_when_the_call_is_refused),
    TEST(a_failing_input_stream_commits_nothing),
    TEST(malformed_arrays_are_refused),
    TEST(released_input_is_refused),
    TEST(malformed_schemas_are_refused),
    {NULL, NULL},
};

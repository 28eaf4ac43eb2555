-- Format 1. docs/catalog.md explains each column. The dialect spells the words in braces.

CREATE TABLE lakeio_catalog (
  id             {text} NOT NULL PRIMARY KEY,
  format_version BIGINT NOT NULL
);

CREATE TABLE lakeio_databases (
  name {text} NOT NULL PRIMARY KEY
);

INSERT INTO lakeio_databases (name) VALUES ('default');

CREATE TABLE lakeio_tables (
  id                    {text} NOT NULL PRIMARY KEY,
  database_name         {text} NOT NULL,
  name                  {text} NOT NULL,
  definition_version    BIGINT NOT NULL,
  buckets               BIGINT NOT NULL,
  last_snapshot         BIGINT NOT NULL DEFAULT 0,
  last_change           BIGINT NOT NULL DEFAULT 0,
  last_rollback         BIGINT NOT NULL DEFAULT 0,
  first_time_micros     BIGINT NOT NULL DEFAULT 0,
  last_time_micros      BIGINT NOT NULL DEFAULT 0,
  gate_owner            {text} NOT NULL DEFAULT '',
  gate_turn             BIGINT NOT NULL DEFAULT 0,
  gate_since_micros     BIGINT NOT NULL DEFAULT 0,
  gate_lease_micros     BIGINT NOT NULL DEFAULT 0,
  last_expired          BIGINT NOT NULL DEFAULT 0,
  expire_from           BIGINT NOT NULL DEFAULT 0,
  sweep_added_after     BIGINT NOT NULL DEFAULT 0,
  sweep_removed_after   BIGINT NOT NULL DEFAULT 0,
  sweep_removed_through BIGINT NOT NULL DEFAULT 0,
  UNIQUE (database_name, name)
);

CREATE TABLE lakeio_definitions (
  table_id {text} NOT NULL,
  version  BIGINT NOT NULL,
  document {text} NOT NULL,
  PRIMARY KEY (table_id, version)
);

CREATE TABLE lakeio_snapshots (
  table_id           {text} NOT NULL,
  id                 BIGINT NOT NULL,
  time_micros        BIGINT NOT NULL,
  operation          {text} NOT NULL,
  definition_version BIGINT NOT NULL,
  buckets            BIGINT NOT NULL,
  added_files        BIGINT NOT NULL,
  removed_files      BIGINT NOT NULL,
  added_rows         BIGINT NOT NULL,
  changelog_files    BIGINT,
  PRIMARY KEY (table_id, id)
){clustered};

CREATE TABLE lakeio_tags (
  table_id    {text} NOT NULL,
  name        {text} NOT NULL,
  snapshot_id BIGINT NOT NULL,
  time_micros BIGINT NOT NULL,
  PRIMARY KEY (table_id, name)
){clustered};

CREATE INDEX lakeio_tags_snapshot ON lakeio_tags (table_id, snapshot_id);

CREATE TABLE lakeio_consumers (
  table_id    {text} NOT NULL,
  name        {text} NOT NULL,
  snapshot_id BIGINT NOT NULL,
  time_micros BIGINT NOT NULL,
  PRIMARY KEY (table_id, name)
){clustered};

CREATE TABLE lakeio_writes (
  table_id             {text} NOT NULL,
  id                   {text} NOT NULL,
  state                {text} NOT NULL,
  registered_micros    BIGINT NOT NULL,
  snapshot_id          BIGINT,
  snapshot_time_micros BIGINT,
  snapshot_operation   {text},
  PRIMARY KEY (table_id, id)
){clustered};

CREATE TABLE lakeio_files (
  table_id           {text} NOT NULL,
  path               {text} NOT NULL,
  added_snapshot     BIGINT NOT NULL,
  removed_snapshot   BIGINT,
  partitioning_id    BIGINT NOT NULL,
  partition_key      {bytes} NOT NULL,
  bucket             BIGINT NOT NULL,
  buckets            BIGINT NOT NULL,
  run_snapshot       BIGINT NOT NULL,
  run_order          BIGINT NOT NULL,
  run_index          BIGINT NOT NULL,
  definition_version BIGINT NOT NULL,
  write_id           {text} NOT NULL,
  row_count          BIGINT NOT NULL,
  file_bytes         BIGINT NOT NULL,
  footer_bytes       BIGINT NOT NULL,
  footer_crc         BIGINT NOT NULL,
  flags              BIGINT NOT NULL,
  partition_value    {bytes} NOT NULL,
  min_key            {bytes} NOT NULL,
  max_key            {bytes} NOT NULL,
  statistics         {bytes} NOT NULL,
  PRIMARY KEY (table_id, path, added_snapshot)
);

CREATE INDEX lakeio_files_live
  ON lakeio_files (table_id, partitioning_id, partition_key, run_snapshot)
  WHERE removed_snapshot IS NULL;

CREATE INDEX lakeio_files_removed
  ON lakeio_files (table_id, removed_snapshot, added_snapshot)
  WHERE removed_snapshot IS NOT NULL;

CREATE INDEX lakeio_files_past
  ON lakeio_files (table_id, partitioning_id, partition_key, removed_snapshot)
  WHERE removed_snapshot IS NOT NULL;

-- The condition always holds. It keeps this index from queries that do not repeat it: SQLite
-- would otherwise walk it, and so the whole history, to list the live files.
CREATE INDEX lakeio_files_added
  ON lakeio_files (table_id, added_snapshot)
  WHERE added_snapshot > 0;

CREATE TABLE lakeio_changelogs (
  table_id           {text} NOT NULL,
  path               {text} NOT NULL,
  added_snapshot     BIGINT NOT NULL,
  partitioning_id    BIGINT NOT NULL,
  bucket             BIGINT NOT NULL,
  buckets            BIGINT NOT NULL,
  run_snapshot       BIGINT NOT NULL,
  run_order          BIGINT NOT NULL,
  run_index          BIGINT NOT NULL,
  definition_version BIGINT NOT NULL,
  write_id           {text} NOT NULL,
  row_count          BIGINT NOT NULL,
  file_bytes         BIGINT NOT NULL,
  footer_bytes       BIGINT NOT NULL,
  footer_crc         BIGINT NOT NULL,
  flags              BIGINT NOT NULL,
  partition_value    {bytes} NOT NULL,
  min_key            {bytes} NOT NULL,
  max_key            {bytes} NOT NULL,
  statistics         {bytes} NOT NULL,
  PRIMARY KEY (table_id, added_snapshot, run_order)
);

CREATE INDEX lakeio_changelogs_path ON lakeio_changelogs (table_id, path);

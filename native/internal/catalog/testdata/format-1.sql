-- A dump of a catalog of format 1. Every later release must open it, so never edit this file.
BEGIN TRANSACTION;
CREATE TABLE lakeio_catalog (
  id             TEXT NOT NULL PRIMARY KEY,
  format_version BIGINT NOT NULL
);
INSERT INTO "lakeio_catalog" VALUES('00000000-0000-4000-8000-000000000000',1);
CREATE TABLE lakeio_changelogs (
  table_id           TEXT NOT NULL,
  path               TEXT NOT NULL,
  added_snapshot     BIGINT NOT NULL,
  partitioning_id    BIGINT NOT NULL,
  bucket             BIGINT NOT NULL,
  buckets            BIGINT NOT NULL,
  run_snapshot       BIGINT NOT NULL,
  run_order          BIGINT NOT NULL,
  run_index          BIGINT NOT NULL,
  definition_version BIGINT NOT NULL,
  write_id           TEXT NOT NULL,
  row_count          BIGINT NOT NULL,
  file_bytes         BIGINT NOT NULL,
  footer_bytes       BIGINT NOT NULL,
  footer_crc         BIGINT NOT NULL,
  flags              BIGINT NOT NULL,
  partition_value    BLOB NOT NULL,
  min_key            BLOB NOT NULL,
  max_key            BLOB NOT NULL,
  statistics         BLOB NOT NULL,
  PRIMARY KEY (table_id, added_snapshot, run_order)
);
INSERT INTO "lakeio_changelogs" VALUES('11111111-1111-4111-8111-111111111111','changes',2,0,0,4,2,0,0,1,'w2',10,100,0,0,0,X'',X'',X'',X'');
CREATE TABLE lakeio_consumers (
  table_id    TEXT NOT NULL,
  name        TEXT NOT NULL,
  snapshot_id BIGINT NOT NULL,
  time_micros BIGINT NOT NULL,
  PRIMARY KEY (table_id, name)
) WITHOUT ROWID;
INSERT INTO "lakeio_consumers" VALUES('11111111-1111-4111-8111-111111111111','reader',2,1004);
CREATE TABLE lakeio_databases (
  name TEXT NOT NULL PRIMARY KEY
);
INSERT INTO "lakeio_databases" VALUES('default');
INSERT INTO "lakeio_databases" VALUES('shop');
CREATE TABLE lakeio_definitions (
  table_id TEXT NOT NULL,
  version  BIGINT NOT NULL,
  document TEXT NOT NULL,
  PRIMARY KEY (table_id, version)
);
INSERT INTO "lakeio_definitions" VALUES('11111111-1111-4111-8111-111111111111',1,'{}');
CREATE TABLE lakeio_files (
  table_id           TEXT NOT NULL,
  path               TEXT NOT NULL,
  added_snapshot     BIGINT NOT NULL,
  removed_snapshot   BIGINT,
  partitioning_id    BIGINT NOT NULL,
  partition_key      BLOB NOT NULL,
  bucket             BIGINT NOT NULL,
  buckets            BIGINT NOT NULL,
  run_snapshot       BIGINT NOT NULL,
  run_order          BIGINT NOT NULL,
  run_index          BIGINT NOT NULL,
  definition_version BIGINT NOT NULL,
  write_id           TEXT NOT NULL,
  row_count          BIGINT NOT NULL,
  file_bytes         BIGINT NOT NULL,
  footer_bytes       BIGINT NOT NULL,
  footer_crc         BIGINT NOT NULL,
  flags              BIGINT NOT NULL,
  partition_value    BLOB NOT NULL,
  min_key            BLOB NOT NULL,
  max_key            BLOB NOT NULL,
  statistics         BLOB NOT NULL,
  PRIMARY KEY (table_id, path, added_snapshot)
);
INSERT INTO "lakeio_files" VALUES('11111111-1111-4111-8111-111111111111','a',1,3,0,X'',0,4,1,0,0,1,'w',10,100,0,0,0,X'',X'',X'',X'');
INSERT INTO "lakeio_files" VALUES('11111111-1111-4111-8111-111111111111','first',1,NULL,2,X'00FF',3,4,1,1,0,1,'w',1099511627776,1125899906842624,77,4294967295,-9223372036854775808,X'00FF',X'00',X'FF00',X'7374617473');
INSERT INTO "lakeio_files" VALUES('11111111-1111-4111-8111-111111111111','bucket-3/größe.parquet',1,NULL,2,X'00FF',3,4,1,1,1,1,'w',1099511627776,1125899906842624,77,4294967295,-9223372036854775808,X'00FF',X'00',X'FF00',X'7374617473');
INSERT INTO "lakeio_files" VALUES('11111111-1111-4111-8111-111111111111','b',2,3,0,X'',0,4,2,0,0,1,'w2',10,100,0,0,0,X'',X'',X'',X'');
INSERT INTO "lakeio_files" VALUES('11111111-1111-4111-8111-111111111111','long',2,NULL,3,X'070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707870D819643FBDEB5836BEE957B41B9B6AE509AD651E6A3AC3F316AE2D6124B9B',0,4,2,1,0,1,'w2',10,100,0,0,0,X'07070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707070707',X'',X'',X'');
INSERT INTO "lakeio_files" VALUES('11111111-1111-4111-8111-111111111111','ab',3,NULL,0,X'',0,4,2,0,0,1,'compaction',10,100,0,0,0,X'',X'',X'',X'');
CREATE TABLE lakeio_snapshots (
  table_id           TEXT NOT NULL,
  id                 BIGINT NOT NULL,
  time_micros        BIGINT NOT NULL,
  operation          TEXT NOT NULL,
  definition_version BIGINT NOT NULL,
  buckets            BIGINT NOT NULL,
  added_files        BIGINT NOT NULL,
  removed_files      BIGINT NOT NULL,
  added_rows         BIGINT NOT NULL,
  changelog_files    BIGINT,
  PRIMARY KEY (table_id, id)
) WITHOUT ROWID;
INSERT INTO "lakeio_snapshots" VALUES('11111111-1111-4111-8111-111111111111',1,1000,'write',1,4,3,0,2199023255562,NULL);
INSERT INTO "lakeio_snapshots" VALUES('11111111-1111-4111-8111-111111111111',2,1001,'write',1,4,2,0,20,1);
INSERT INTO "lakeio_snapshots" VALUES('11111111-1111-4111-8111-111111111111',3,1002,'compact',1,4,1,2,10,NULL);
CREATE TABLE lakeio_tables (
  id                    TEXT NOT NULL PRIMARY KEY,
  database_name         TEXT NOT NULL,
  name                  TEXT NOT NULL,
  definition_version    BIGINT NOT NULL,
  buckets               BIGINT NOT NULL,
  last_snapshot         BIGINT NOT NULL DEFAULT 0,
  last_change           BIGINT NOT NULL DEFAULT 0,
  last_rollback         BIGINT NOT NULL DEFAULT 0,
  first_time_micros     BIGINT NOT NULL DEFAULT 0,
  last_time_micros      BIGINT NOT NULL DEFAULT 0,
  gate_owner            TEXT NOT NULL DEFAULT '',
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
INSERT INTO "lakeio_tables" VALUES('11111111-1111-4111-8111-111111111111','shop','orders',1,4,3,2,0,1000,1002,'',0,0,0,0,0,0,0,0);
CREATE TABLE lakeio_tags (
  table_id    TEXT NOT NULL,
  name        TEXT NOT NULL,
  snapshot_id BIGINT NOT NULL,
  time_micros BIGINT NOT NULL,
  PRIMARY KEY (table_id, name)
) WITHOUT ROWID;
INSERT INTO "lakeio_tags" VALUES('11111111-1111-4111-8111-111111111111','first',1,1003);
CREATE TABLE lakeio_writes (
  table_id             TEXT NOT NULL,
  id                   TEXT NOT NULL,
  state                TEXT NOT NULL,
  registered_micros    BIGINT NOT NULL,
  snapshot_id          BIGINT,
  snapshot_time_micros BIGINT,
  snapshot_operation   TEXT,
  PRIMARY KEY (table_id, id)
) WITHOUT ROWID;
INSERT INTO "lakeio_writes" VALUES('11111111-1111-4111-8111-111111111111','compaction','committed',1000,3,1002,'compact');
INSERT INTO "lakeio_writes" VALUES('11111111-1111-4111-8111-111111111111','given-up','given-up',1000,NULL,NULL,NULL);
INSERT INTO "lakeio_writes" VALUES('11111111-1111-4111-8111-111111111111','open','open',1000,NULL,NULL,NULL);
INSERT INTO "lakeio_writes" VALUES('11111111-1111-4111-8111-111111111111','w','committed',1000,1,1000,'write');
INSERT INTO "lakeio_writes" VALUES('11111111-1111-4111-8111-111111111111','w2','committed',1000,2,1001,'write');
CREATE INDEX lakeio_tags_snapshot ON lakeio_tags (table_id, snapshot_id);
CREATE INDEX lakeio_files_live
  ON lakeio_files (table_id, partitioning_id, partition_key, run_snapshot)
  WHERE removed_snapshot IS NULL;
CREATE INDEX lakeio_files_removed
  ON lakeio_files (table_id, removed_snapshot, added_snapshot)
  WHERE removed_snapshot IS NOT NULL;
CREATE INDEX lakeio_files_past
  ON lakeio_files (table_id, partitioning_id, partition_key, removed_snapshot)
  WHERE removed_snapshot IS NOT NULL;
CREATE INDEX lakeio_files_added
  ON lakeio_files (table_id, added_snapshot)
  WHERE added_snapshot > 0;
CREATE INDEX lakeio_changelogs_path ON lakeio_changelogs (table_id, path);
COMMIT;

CREATE TABLE lakeio_service (
    version BIGINT NOT NULL PRIMARY KEY
){clustered};

INSERT INTO lakeio_service (version) VALUES (1);

CREATE TABLE lakeio_service_instances (
    id             {text} NOT NULL PRIMARY KEY,
    host           {text} NOT NULL,
    started_micros BIGINT NOT NULL,
    seen_micros    BIGINT NOT NULL,
    until_micros   BIGINT NOT NULL
){clustered};

CREATE TABLE lakeio_service_tasks (
    table_id     {text} NOT NULL,
    chore        {text} NOT NULL,
    owner        {text} NOT NULL DEFAULT '',
    since_micros BIGINT NOT NULL DEFAULT 0,
    until_micros BIGINT NOT NULL DEFAULT 0,
    done_micros  BIGINT NOT NULL DEFAULT 0,
    failures     BIGINT NOT NULL DEFAULT 0,
    retry_micros BIGINT NOT NULL DEFAULT 0,
    error        {text} NOT NULL DEFAULT '',
    PRIMARY KEY (table_id, chore)
){clustered};

CREATE TABLE lakeio_service_work (
    failed          BIGINT NOT NULL,
    ended_micros    BIGINT NOT NULL,
    table_id        {text} NOT NULL,
    chore           {text} NOT NULL,
    instance        {text} NOT NULL,
    duration_micros BIGINT NOT NULL,
    summary         {text} NOT NULL,
    error           {text} NOT NULL,
    PRIMARY KEY (failed, ended_micros, table_id, chore)
){clustered};

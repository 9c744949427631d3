CREATE TABLE readings (id STRING, ts BIGINT, vc BIGINT, site STRING, ok BOOLEAN) WITH ({{.Source}});

CREATE TABLE archive (id STRING, ts BIGINT, vc BIGINT, site STRING) WITH ({{.Sink}});

INSERT INTO archive SELECT id, ts, vc, site FROM readings;

CREATE TABLE readings (id STRING, ts BIGINT, vc BIGINT, site STRING, ok BOOLEAN) WITH ({{.Source}});

CREATE TABLE high (id STRING, ts BIGINT, vc BIGINT) WITH ({{.Sink}});

INSERT INTO high SELECT id, ts, vc FROM readings WHERE vc >= 80;

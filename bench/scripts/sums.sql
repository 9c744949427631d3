{{/* The tables of the window jobs, and the start of their query. */ -}}
CREATE TABLE readings (
  id STRING, ts BIGINT, vc BIGINT, site STRING, ok BOOLEAN,
  event_time AS TO_TIMESTAMP_LTZ(ts, 3),
  WATERMARK FOR event_time AS event_time - INTERVAL '1' SECOND
) WITH ({{.Source}});

CREATE TABLE sums (
  id STRING, vc BIGINT, window_start TIMESTAMP(3), window_end TIMESTAMP(3)
) WITH ({{.Sink}});

INSERT INTO sums
SELECT id, SUM(vc), window_start, window_end

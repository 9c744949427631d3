-- The sum of each sensor's readings, minute by minute.

CREATE TABLE readings (
  id STRING,
  ts BIGINT,
  vc INT,
  event_time AS TO_TIMESTAMP_LTZ(ts, 3),
  WATERMARK FOR event_time AS event_time - INTERVAL '5' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'examples/readings.jsonl', 'format' = 'json');

CREATE TABLE totals (id STRING, window_start TIMESTAMP(3), readings BIGINT, vc BIGINT) WITH ('connector' = 'print');

INSERT INTO totals
SELECT id, window_start, COUNT(*), SUM(vc)
FROM TABLE(TUMBLE(TABLE readings, DESCRIPTOR(event_time), INTERVAL '1' MINUTE))
GROUP BY id, window_start, window_end;

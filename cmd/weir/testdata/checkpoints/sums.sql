CREATE TABLE readings (
  id STRING, ts BIGINT, vc BIGINT,
  moment AS TO_TIMESTAMP_LTZ(ts, 3),
  WATERMARK FOR moment AS moment - INTERVAL '0.1' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'json');

CREATE TABLE hops (id STRING, total DECIMAL(20, 2), least BIGINT, window_end TIMESTAMP(3))
WITH ('connector' = 'filesystem', 'path' = 'out/hops', 'format' = 'csv');

CREATE TABLE spread (parity BIGINT, sensors BIGINT, sizes BIGINT, least STRING, most BIGINT, mean DOUBLE)
WITH ('connector' = 'filesystem', 'path' = 'out/spread', 'format' = 'debezium-json');

INSERT INTO hops
SELECT id, SUM(vc * 0.25), MIN(vc), window_end
FROM TABLE(HOP(TABLE readings, DESCRIPTOR(moment), INTERVAL '1' SECOND, INTERVAL '3' SECOND))
GROUP BY id, window_start, window_end;

-- The outer aggregate takes retractions.
INSERT INTO spread
SELECT MOD(total, 2), COUNT(*), COUNT(DISTINCT total), MIN(id), MAX(total), AVG(CAST(total AS DOUBLE))
FROM (SELECT id, SUM(vc) AS total FROM readings GROUP BY id)
GROUP BY MOD(total, 2);

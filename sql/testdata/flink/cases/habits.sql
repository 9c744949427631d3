-- case: labels of different lengths
SELECT CASE WHEN vc > 5 THEN 'high' WHEN vc > 0 THEN 'medium' ELSE 'low' END AS level, COUNT(*), SUM(IF(price > 1, 1, 0))
FROM readings GROUP BY CASE WHEN vc > 5 THEN 'high' WHEN vc > 0 THEN 'medium' ELSE 'low' END;

-- case: shares and rounded means
SELECT id, ROUND(AVG(CAST(vc AS DOUBLE)), 2), SUM(vc) * 1.0 / COUNT(*), CAST(SUM(price) / COUNT(price) AS DECIMAL(10, 2)), COALESCE(SUM(vc), 0)
FROM readings WHERE id <> 'c' AND price > 0 GROUP BY id;

-- case: event time from epoch seconds, in any order
CREATE TABLE clicks (
  id STRING, ms BIGINT, vc INT, price STRING, ts STRING,
  row_time AS TO_TIMESTAMP(FROM_UNIXTIME(ms / 1000 + 1700000000)), WATERMARK FOR row_time AS row_time - INTERVAL '1' HOUR
) WITH ('connector' = 'filesystem', 'path' = 'data/readings.csv', 'format' = 'csv', 'csv.null-literal' = 'null');
SELECT DATE_FORMAT(window_start, 'yyyy-MM-dd HH:mm:ss') stt, DATE_FORMAT(window_end, 'yyyyMMdd') edt, id, COUNT(*)
FROM TABLE(TUMBLE(TABLE clicks, DESCRIPTOR(row_time), INTERVAL '10' SECOND)) GROUP BY window_start, window_end, id;

-- case: a change record as maps
CREATE TABLE raw_changes (`after` MAP<STRING, STRING>, `before` MAP<STRING, STRING>, op STRING)
WITH ('connector' = 'filesystem', 'path' = 'data/products.debezium', 'format' = 'json');
SELECT `after`['id'] id, CAST(`after`['stock'] AS INT) - CAST(`before`['stock'] AS INT) FROM raw_changes WHERE op = 'u' AND `before`['name'] IS NOT NULL;

-- case: totals into a table with a key
CREATE TABLE o (name STRING, n BIGINT, PRIMARY KEY (name) NOT ENFORCED) WITH ('connector' = 'print');
INSERT INTO o SELECT name, COUNT(*) FROM products WHERE name IS NOT NULL GROUP BY name;

-- case: a primary key cleans a changelog
SET 'table.exec.source.cdc-events-duplicate' = 'true';
CREATE TABLE keyed (id INT PRIMARY KEY NOT ENFORCED, name STRING, stock INT, weight DECIMAL(10, 3), rate DOUBLE)
WITH ('connector' = 'filesystem', 'path' = 'data/products.debezium', 'format' = 'debezium-json');
SELECT * FROM keyed;

-- case: the same day and minute, row after row
SELECT DATE_FORMAT(ts, 'yyyy-MM-dd'), DATE_FORMAT(ts, 'hh:mm a'), DATE_FORMAT(ts, 'ss'), DATE_FORMAT(IF(vc > 1, ts, CAST(NULL AS TIMESTAMP(3))), 'd') FROM readings;

-- case: having with no grouping
SELECT SUM(vc) FROM readings HAVING COUNT(*) > 11;

-- case: a hop in a zone, in any order
SET 'table.local-time-zone' = 'Europe/Berlin';
CREATE TABLE moments (ms BIGINT, rt AS TO_TIMESTAMP_LTZ(1616880000000 + COALESCE(ms, 0) % 86400000, 3), WATERMARK FOR rt AS rt - INTERVAL '9' DAY)
WITH ('connector' = 'filesystem', 'path' = 'data/times.jsonl', 'format' = 'json');
SELECT window_start, window_end, COUNT(*) FROM TABLE(HOP(TABLE moments, DESCRIPTOR(rt), INTERVAL '6' HOUR, INTERVAL '12' HOUR)) GROUP BY window_start, window_end;

-- case: a window over a changelog, in any order
CREATE TABLE timed (ts AS TO_TIMESTAMP_LTZ(id * 1000, 3), WATERMARK FOR ts AS ts - INTERVAL '1' HOUR) LIKE products;
SELECT TUMBLE_END(ts, INTERVAL '3' SECOND), COUNT(*), MAX(stock) FROM timed GROUP BY TUMBLE(ts, INTERVAL '3' SECOND);

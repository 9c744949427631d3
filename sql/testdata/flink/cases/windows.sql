-- case: tumble, in any order
SELECT id, window_start, window_end, SUM(vc), COUNT(*), AVG(price)
FROM TABLE(TUMBLE(TABLE readings, DESCRIPTOR(ts), INTERVAL '5' SECOND)) GROUP BY id, window_start, window_end;

-- case: tumble with no key
SELECT window_start, window_time, COUNT(DISTINCT id), MAX(vc)
FROM TUMBLE(TABLE readings, DESCRIPTOR(ts), INTERVAL '10' SECONDS) GROUP BY window_start, window_end, window_time;

-- case: tumble with an offset and named arguments
SELECT window_start, window_end, COUNT(*)
FROM TABLE(TUMBLE(DATA => TABLE readings, TIMECOL => DESCRIPTOR(ts), SIZE => INTERVAL '7' SECOND, `OFFSET` => INTERVAL '3' SECOND))
GROUP BY window_start, window_end;

-- case: hop, in any order
SELECT id, window_start, window_end, SUM(vc), MIN(price)
FROM TABLE(HOP(TABLE readings, DESCRIPTOR(ts), INTERVAL '5' SECOND, INTERVAL '10' SECOND)) GROUP BY window_start, window_end, id;

-- case: session by key, in any order
SELECT id, window_start, window_end, COUNT(*), SUM(vc)
FROM TABLE(SESSION(TABLE readings PARTITION BY id, DESCRIPTOR(ts), INTERVAL '4' SECOND)) GROUP BY id, window_start, window_end;

-- case: session with no key
SELECT window_start, window_end, COUNT(*)
FROM TABLE(SESSION(TABLE readings, DESCRIPTOR(ts), INTERVAL '3' SECOND)) GROUP BY window_start, window_end;

-- case: where and having, in any order
SELECT w.id, DATE_FORMAT(w.window_end, 'mm:ss'), SUM(vc)
FROM TABLE(TUMBLE(TABLE readings, DESCRIPTOR(ts), INTERVAL '5' SECOND)) AS w WHERE vc > 0
GROUP BY w.id, w.window_start, w.window_end HAVING SUM(vc) > 2;

-- case: windows without an aggregate
SELECT * FROM TABLE(TUMBLE(TABLE readings, DESCRIPTOR(ts), INTERVAL '5' SECOND));

-- case: hops without an aggregate, in any order
SELECT id, ts, window_start, window_end FROM TABLE(HOP(TABLE readings, DESCRIPTOR(ts), INTERVAL '5' SECOND, INTERVAL '10' SECOND)) WHERE id = 'b';

-- case: grouping by one bound is a running aggregate
SELECT window_end, COUNT(*) FROM TABLE(TUMBLE(TABLE readings, DESCRIPTOR(ts), INTERVAL '10' SECOND)) GROUP BY window_end;

-- case: a filter on the bounds
SELECT window_start, COUNT(*) FROM TABLE(TUMBLE(TABLE readings, DESCRIPTOR(ts), INTERVAL '5' SECOND))
WHERE window_start >= TIMESTAMP '1970-01-01 00:00:05' GROUP BY window_start, window_end;

-- case: a window through a subquery, in any order
SELECT k, window_start, SUM(v) FROM (
  SELECT UPPER(id) AS k, vc * 2 AS v, window_start, window_end FROM TABLE(TUMBLE(TABLE readings, DESCRIPTOR(ts), INTERVAL '10' SECOND))
) GROUP BY k, window_start, window_end;

-- case: a window over a view
CREATE VIEW busy AS SELECT ts AS `when`, vc FROM readings WHERE vc > 1;
SELECT window_end, SUM(vc) FROM TABLE(TUMBLE(TABLE busy, DESCRIPTOR(`when`), INTERVAL '5' SECOND)) GROUP BY window_start, window_end;

-- case: windows of windows
CREATE VIEW fine AS SELECT id, window_time AS rowtime, SUM(vc) AS part
FROM TABLE(TUMBLE(TABLE readings, DESCRIPTOR(ts), INTERVAL '5' SECOND)) GROUP BY id, window_start, window_end, window_time;
SELECT window_start, MAX(part), COUNT(*) FROM TABLE(TUMBLE(TABLE fine, DESCRIPTOR(rowtime), INTERVAL '10' SECOND)) GROUP BY window_start, window_end;

-- case: days in a time zone
SET 'table.local-time-zone' = 'Asia/Kolkata';
CREATE TABLE clicks (id STRING, ms BIGINT, vc INT, price STRING, ts STRING, rt AS TO_TIMESTAMP_LTZ(ms * 10000, 3), WATERMARK FOR rt AS rt - INTERVAL '9' DAY)
WITH ('connector' = 'filesystem', 'path' = 'data/readings.csv', 'format' = 'csv', 'csv.null-literal' = 'null');
SELECT window_start, window_end, window_time, COUNT(*) FROM TABLE(TUMBLE(TABLE clicks, DESCRIPTOR(rt), INTERVAL '1' DAY)) GROUP BY window_start, window_end, window_time;

-- case: group windows: tumble, in any order
SELECT id, TUMBLE_START(ts, INTERVAL '5' SECOND), TUMBLE_END(ts, INTERVAL '5' SECOND), TUMBLE_ROWTIME(ts, INTERVAL '5' SECOND), SUM(vc)
FROM readings GROUP BY TUMBLE(ts, INTERVAL '5' SECOND), id;

-- case: group windows: hop
SELECT HOP_START(ts, INTERVAL '5' SECOND, INTERVAL '15' SECOND), COUNT(*) FROM readings GROUP BY HOP(ts, INTERVAL '5' SECOND, INTERVAL '15' SECOND);

-- case: group windows: session, in any order
SELECT id, COUNT(*), SESSION_START(ts, INTERVAL '4' SECOND), SESSION_END(ts, INTERVAL '4' SECOND) FROM readings GROUP BY id, SESSION(ts, INTERVAL '4' SECOND);

-- case: batch mode needs no watermark, in any order
SET 'execution.runtime-mode' = 'batch';
CREATE VIEW known AS SELECT ts FROM times WHERE ts IS NOT NULL;
SELECT window_start, COUNT(*) FROM TABLE(TUMBLE(TABLE known, DESCRIPTOR(ts), INTERVAL '1' DAY)) GROUP BY window_start, window_end;

-- case: a stream needs a watermark
SELECT window_start, COUNT(*) FROM TABLE(TUMBLE(TABLE times, DESCRIPTOR(ts), INTERVAL '1' DAY)) GROUP BY window_start, window_end;

-- case: a filter on the bounds of a hop
SELECT window_start, COUNT(*) FROM TABLE(HOP(TABLE readings, DESCRIPTOR(ts), INTERVAL '5' SECOND, INTERVAL '10' SECOND))
WHERE window_end > TIMESTAMP '1970-01-01 00:00:00' AND vc > 0 GROUP BY window_start, window_end;

-- case: a bound inside an aggregate
SELECT window_start, MAX(TIMESTAMPDIFF(SECOND, window_start, ts)) FROM TABLE(TUMBLE(TABLE readings, DESCRIPTOR(ts), INTERVAL '10' SECOND))
GROUP BY window_start, window_end;

-- case: a filter between a session and its aggregate
SELECT window_start, window_end, COUNT(*) FROM TABLE(SESSION(TABLE readings, DESCRIPTOR(ts), INTERVAL '3' SECOND))
WHERE id = 'a' GROUP BY window_start, window_end;

-- case: distinct rows of each window, in any order
SELECT DISTINCT id, window_start, window_end FROM TABLE(TUMBLE(TABLE readings, DESCRIPTOR(ts), INTERVAL '10' SECOND));

-- case: a running aggregate of windows
SELECT MAX(n), COUNT(*) FROM (
  SELECT COUNT(*) AS n FROM TABLE(TUMBLE(TABLE readings, DESCRIPTOR(ts), INTERVAL '5' SECOND)) GROUP BY window_start, window_end
);

-- case: a row behind the watermark counts while its window is open
CREATE TABLE prompt (WATERMARK FOR ts AS ts) LIKE readings (EXCLUDING WATERMARKS);
SELECT window_start, SUM(vc) FROM TABLE(TUMBLE(TABLE prompt, DESCRIPTOR(ts), INTERVAL '1' MINUTE)) GROUP BY window_start, window_end;

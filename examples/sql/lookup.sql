-- The readings that are over their sensor's limit.

CREATE TABLE readings (id STRING, ts BIGINT, vc INT, seen AS PROCTIME())
WITH ('connector' = 'filesystem', 'path' = 'examples/readings.jsonl', 'format' = 'json');

CREATE TABLE sensors (id STRING PRIMARY KEY NOT ENFORCED, room STRING, highest INT)
WITH ('connector' = 'filesystem', 'path' = 'examples/sql/sensors.csv', 'format' = 'csv');

SELECT FROM_UNIXTIME(r.ts / 1000, 'HH:mm:ss') AS clock, s.room, r.vc
FROM readings AS r JOIN sensors FOR SYSTEM_TIME AS OF r.seen AS s ON r.id = s.id
WHERE r.vc > s.highest;

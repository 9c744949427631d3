-- Reads the table back, and prints each day's visits and seconds.
SET 'execution.runtime-mode' = 'batch';

CREATE TABLE visits (`day` DATE, page STRING, seconds INT) PARTITIONED BY (`day`)
WITH ('connector' = 'filesystem', 'path' = 'hdfs://localhost:8020/weir/visits', 'format' = 'csv');

SELECT `day`, COUNT(*), SUM(seconds) FROM visits GROUP BY `day`;

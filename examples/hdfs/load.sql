-- Copies a local CSV file into a table on HDFS that has a folder for each day.
CREATE TABLE local_visits (`day` DATE, page STRING, seconds INT)
WITH ('connector' = 'filesystem', 'path' = 'examples/hdfs/visits.csv', 'format' = 'csv');

CREATE TABLE visits (`day` DATE, page STRING, seconds INT) PARTITIONED BY (`day`)
WITH ('connector' = 'filesystem', 'path' = 'hdfs://localhost:8020/weir/visits', 'format' = 'csv');

INSERT INTO visits SELECT * FROM local_visits;

CREATE TABLE latest (id STRING PRIMARY KEY NOT ENFORCED, ts BIGINT, vc BIGINT)
WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'debezium-json');

CREATE TABLE total (vc BIGINT) WITH ('connector' = 'filesystem', 'path' = 'out/total', 'format' = 'debezium-json');

INSERT INTO total SELECT SUM(vc) FROM latest;

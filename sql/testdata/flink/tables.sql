-- Every case starts with these tables.

CREATE TABLE numbers (
  id INT NOT NULL, t TINYINT, s SMALLINT, i INT, b BIGINT, f FLOAT, d DOUBLE,
  m DECIMAL(10, 3), n DECIMAL(5, 0), wide DECIMAL(38, 18), p BOOLEAN, q BOOLEAN
) WITH ('connector' = 'filesystem', 'path' = 'data/numbers.jsonl', 'format' = 'json');

CREATE TABLE texts (id INT NOT NULL, s STRING, u STRING, n INT, bin BYTES)
WITH ('connector' = 'filesystem', 'path' = 'data/texts.jsonl', 'format' = 'json');

CREATE TABLE spellings (whole STRING, fraction STRING, truth STRING, `day` STRING, clock STRING, moment STRING, odd STRING)
WITH ('connector' = 'filesystem', 'path' = 'data/spellings.jsonl', 'format' = 'json');

CREATE TABLE times (id INT NOT NULL, d DATE, t TIME, ts TIMESTAMP(3), fine TIMESTAMP(6), ltz TIMESTAMP_LTZ(3), ms BIGINT)
WITH ('connector' = 'filesystem', 'path' = 'data/times.jsonl', 'format' = 'json');

CREATE TABLE nested (
  id INT, who ROW<name STRING, home ROW<city STRING, zip INT>>, tags ARRAY<STRING>, scores MAP<STRING, INT>,
  items ARRAY<ROW<sku STRING, price DECIMAL(6, 2)>>
) WITH ('connector' = 'filesystem', 'path' = 'data/nested.jsonl', 'format' = 'json');

CREATE TABLE readings (
  id STRING, ms BIGINT, vc INT, price DECIMAL(8, 2), ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '1' MINUTE
) WITH ('connector' = 'filesystem', 'path' = 'data/readings.csv', 'format' = 'csv', 'csv.null-literal' = 'null');

CREATE TABLE bid (
  auction BIGINT, bidder BIGINT, price BIGINT, channel VARCHAR, `dateTime` TIMESTAMP(3), extra VARCHAR,
  WATERMARK FOR `dateTime` AS `dateTime` - INTERVAL '4' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'data/bids.jsonl', 'format' = 'json');

CREATE TABLE products (id INT, name STRING, stock INT, weight DECIMAL(10, 3), rate DOUBLE)
WITH ('connector' = 'filesystem', 'path' = 'data/products.debezium', 'format' = 'debezium-json');


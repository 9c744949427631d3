CREATE TABLE sums (
  id INT,
  ts BIGINT,
  vc INT,
  last_offset BIGINT,
  PRIMARY KEY (id, ts) NOT ENFORCED
) WITH (
  'connector' = 'upsert-kafka',
  'properties.bootstrap.servers' = 'localhost:9092',
  'topic' = 'sums',
  'key.format' = 'json',
  'value.format' = 'json'
);

SELECT * FROM sums;

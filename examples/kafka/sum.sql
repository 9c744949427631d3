CREATE TABLE readings (
  event_time TIMESTAMP(3) METADATA FROM 'timestamp',
  `partition` BIGINT METADATA VIRTUAL,
  `offset` BIGINT METADATA VIRTUAL,
  id INT,
  ts BIGINT,
  vc INT
) WITH (
  'connector' = 'kafka',
  'properties.bootstrap.servers' = 'localhost:9092',
  'properties.group.id' = 'sums',
  'topic' = 'readings',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'json'
);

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

INSERT INTO sums SELECT id, ts, SUM(vc), MAX(`offset`) FROM readings GROUP BY id, ts;

-- case: values in a raw line of JSON
CREATE TABLE raw_lines (line STRING) WITH ('connector' = 'filesystem', 'path' = 'data/nested.jsonl', 'format' = 'raw');
SELECT JSON_VALUE(line, '$.id' RETURNING INT), JSON_VALUE(line, '$.who.home.city'), JSON_VALUE(line, 'lax $.tags[1]'), JSON_VALUE(line, '$.who'),
  JSON_VALUE(line, 'strict $[''items''][0].price'), JSON_VALUE(line, '$.tags[-1]'), JSON_VALUE(line, '$.scores["x"]') FROM raw_lines;

-- case: awkward JSON, in any order
SELECT j, JSON_VALUE(j, '$.a'), JSON_VALUE(j, '$') FROM (VALUES ('{"a":1.50}'), ('{"a":-7}'),
  ('{"a":123456789012345678901234567890123456789012}'), ('{"a":true}'), ('{"a":null}'), ('{"a":"\u00e9\"x"}'), ('{"a":1,"a":2}'), ('{"A":1}'), ('{"a":[]}'),
  ('{"a":1'), ('{"a":1} x'), ('[1]'), ('"a"'), (' 7 '), (''), ('nothing'), (CAST(NULL AS STRING))) AS t(j);

-- case: JSON values of other types
SELECT JSON_VALUE(j, '$.a' RETURNING DOUBLE), JSON_VALUE(j, '$.b' RETURNING BOOLEAN), JSON_VALUE(j, '$.c' RETURNING INT), JSON_VALUE(j, '$.my-key'),
  JSON_VALUE(j, '$.名') FROM (VALUES ('{"a":1.5,"b":true,"my-key":"v","名":"x"}')) AS t(j);

-- case: splitting into an array
SELECT SPLIT(s, u), CARDINALITY(SPLIT(s, ',')), SPLIT(s, '')[2], ARRAY_CONTAINS(SPLIT(s, ','), 'b') FROM texts;

-- case: a row for each word
SELECT id, w FROM texts CROSS JOIN UNNEST(SPLIT(s, ' ')) AS t(w);

-- case: array membership
SELECT ARRAY_CONTAINS(tags, 'a'), ARRAY_CONTAINS(tags, 'z'), ARRAY_CONTAINS(tags, CAST(NULL AS STRING)), ARRAY_CONTAINS(ARRAY[CAST(1 AS BIGINT), 3], id) FROM nested;

-- case: times with an offset
SET 'table.local-time-zone' = 'Asia/Tokyo';
SELECT UNIX_TIMESTAMP('10/Oct/2000:13:55:36 -0730', 'dd/MMM/yyyy:HH:mm:ss Z'), UNIX_TIMESTAMP('2021-03-04T05:06:07Z', 'yyyy-MM-dd''T''HH:mm:ssX'),
  UNIX_TIMESTAMP('2021-03-04 05:06:07.001 +02', 'yyyy-MM-dd HH:mm:ss.SSS X'), TO_TIMESTAMP('2021-03-04T05:06:07+02:00', 'yyyy-MM-dd''T''HH:mm:ssXXX'),
  TO_DATE('2021-03-04T23:06:07-0800', 'yyyy-MM-dd''T''HH:mm:ssZ'), TO_TIMESTAMP('2021-03-04T05:06:07', 'yyyy-MM-dd''T''HH:mm:ssXXX');

-- case: an instant from a string is in UTC unless a zone is given
SET 'table.local-time-zone' = 'Asia/Tokyo';
SELECT TO_TIMESTAMP_LTZ('2021-03-04 05:06:07'), TO_TIMESTAMP_LTZ('04.03.2021 05:06', 'dd.MM.yyyy HH:mm'),
  TO_TIMESTAMP_LTZ('2021-10-31 02:30', 'yyyy-MM-dd HH:mm', 'Europe/Berlin'), TO_TIMESTAMP_LTZ('2021-03-04 05:06:07', 'dd.MM.yyyy');

-- case: a timestamp that does not fit its pattern is read as SQL spells it
SELECT TO_TIMESTAMP('2021-03-04 05:06:07.5', 'yyyy-MM-dd HH:mm:ss'), TO_TIMESTAMP('2021-03-04', 'yyyy-MM-dd HH:mm:ss'),
  TO_TIMESTAMP(' 2021-03-04 05:06:07 ', 'yyyy-MM-dd'), TO_TIMESTAMP('2021-03-04 15:06:07', 'yyyy-MM-dd hh:mm:ss'),
  TO_TIMESTAMP('2021-03-04 05:06:07', 'yyyy-MM-dd HH:mm:ss.SSS'), TO_TIMESTAMP('04/03/2021 x', 'dd/MM/yyyy'), TO_TIMESTAMP('3/4/99', 'M/d/yy');

-- case: dates and epoch seconds need only the start of the text
SET 'table.local-time-zone' = 'Europe/Berlin';
SELECT UNIX_TIMESTAMP('2021-03-04 05:06:07.5', 'yyyy-MM-dd HH:mm:ss'), UNIX_TIMESTAMP('2021-03-04 05:06:07', 'yyyy-MM-dd'),
  UNIX_TIMESTAMP('2021-03-04 15:06:07', 'yyyy-MM-dd hh:mm:ss'), UNIX_TIMESTAMP('2021-10-31 02:30:00', 'yyyy-MM-dd HH:mm:ss'), UNIX_TIMESTAMP('2021-10-31 02:30:00'),
  UNIX_TIMESTAMP('2021-03-04 05:06:07Z'), TO_DATE('2021-03-04T05:06:07Z', 'yyyy-MM-dd'), TO_DATE('3/4/99', 'M/d/yy'), TO_DATE('3/4/21', 'M/d/yy'), TO_DATE(' 2021-03-04', 'yyyy-MM-dd');

-- case: from one zone to another
SELECT CONVERT_TZ(CAST(ts AS STRING), 'UTC', 'Asia/Shanghai'), CONVERT_TZ(CAST(ts AS STRING), 'Europe/Berlin', 'GMT-03:30'), CONVERT_TZ('soon', 'UTC', 'UTC') FROM times;

-- case: characters by their number in a regular expression
SELECT REGEXP(s, '[\u4e00-\u9fa5]+'), REGEXP_REPLACE(s, '\u00df|\\u0041', 'ss') FROM texts;

-- case: the default catalog, and a view that is replaced
USE CATALOG default_catalog;
USE default_database;
CREATE OR REPLACE VIEW v AS SELECT 1 AS a;
SELECT * FROM v;

-- case: a view that is replaced twice
CREATE OR REPLACE VIEW v AS SELECT 1 AS a;
CREATE OR REPLACE VIEW v AS SELECT 2 AS a;
SELECT * FROM v;

-- case: a time to live beside a join hint
SELECT /*+ state_ttl(r = '1d'), BROADCAST(r) */ id, COUNT(*) FROM readings r WHERE vc > 6 GROUP BY id;

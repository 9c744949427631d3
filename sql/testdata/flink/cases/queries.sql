-- case: nested values print
SELECT * FROM nested;

-- case: row fields
SELECT who.name, nested.who.home.city, who.home.zip + 1, who.home FROM nested WHERE who.home.zip IS NULL OR who.home.zip > 0;

-- case: elements
SELECT tags[1], tags[id], scores['x'], scores['y'], items[2].price, CARDINALITY(tags), CARDINALITY(scores) FROM nested;

-- case: constructors
SELECT ROW(id, s), ARRAY[id, n, 3], MAP['k', n], (id, u) FROM texts WHERE id < 4;

-- case: subqueries and aliases
SELECT x.twice + 1 AS odd, x.* FROM (SELECT id k, i * 2 twice FROM numbers AS n WHERE n.i > 0) x WHERE k <> 5;

-- case: views
CREATE VIEW positive (k, v) AS SELECT id, i FROM numbers WHERE i > 0;
CREATE TEMPORARY VIEW IF NOT EXISTS shares AS SELECT k, 100 / v AS share FROM positive;
SELECT * FROM shares WHERE share > 0;

-- case: with clauses
WITH a AS (SELECT id, t FROM numbers), b AS (SELECT id + t AS total FROM a) SELECT * FROM b;

-- case: repeated names
SELECT id, id, i AS id FROM numbers WHERE id = 1;

-- case: computed columns
CREATE TABLE IF NOT EXISTS `my table` (
  `id` INT COMMENT 'the key', cost AS m * n, m DECIMAL(10, 3), n DECIMAL(5, 0), label AS 'n' || CAST(id AS STRING),
  PRIMARY KEY (id) NOT ENFORCED
) COMMENT 'a table' WITH ('connector' = 'filesystem', 'path' = 'data/numbers.jsonl', 'format' = 'json');
SELECT * FROM `my table` /* all */ WHERE cost > 0;

-- case: a table like another
CREATE TABLE longer (twice AS id * 2) LIKE texts;
SELECT twice, u FROM longer;

-- case: implicit casts on insert
CREATE TABLE t2 (id STRING, ts BIGINT, sumVC DOUBLE) WITH ('connector' = 'print');
INSERT INTO t2 SELECT id, ms, sum(vc) a FROM readings GROUP BY id, ms;

-- case: widening on insert
CREATE TABLE o (a BIGINT, b DECIMAL(20, 1), c DOUBLE, d FLOAT, e DECIMAL(12, 4)) WITH ('connector' = 'print');
INSERT INTO o SELECT t, m, f, i, i FROM numbers;

-- case: narrowing on insert
CREATE TABLE o (a INT, b INT, c DECIMAL(12, 2)) WITH ('connector' = 'print');
INSERT INTO o SELECT b, m, d FROM numbers WHERE id IN (2, 6, 8);

-- case: times on insert
CREATE TABLE o (a TIMESTAMP(0), b TIMESTAMP(3), c TIMESTAMP_LTZ(3)) WITH ('connector' = 'print');
INSERT INTO o SELECT ts, ltz, ts FROM times;

-- case: a column list
CREATE TABLE o (a INT, b STRING, c DOUBLE) WITH ('connector' = 'print');
INSERT INTO o (c, a) SELECT i, id FROM numbers;

-- case: a number does not go into a string column
CREATE TABLE o (a STRING) WITH ('connector' = 'print');
INSERT INTO o SELECT id FROM numbers;

-- case: a string does not go into a number column
CREATE TABLE o (a INT) WITH ('connector' = 'print');
INSERT INTO o SELECT whole FROM spellings;

-- case: too few columns
CREATE TABLE o (a INT, b INT) WITH ('connector' = 'print');
INSERT INTO o SELECT id FROM numbers;

-- case: null into a column that forbids it
CREATE TABLE o (a INT NOT NULL) WITH ('connector' = 'print');
INSERT INTO o SELECT i FROM numbers;

-- case: an options hint
SELECT id FROM texts /*+ OPTIONS('path' = 'data/times.jsonl') */;

-- case: no table
SELECT 1 + 1, UPPER('a');

-- case: a typed null on insert
CREATE TABLE o (a INT, b STRING) WITH ('connector' = 'print', 'print-identifier' = 'out');
INSERT INTO o SELECT id, CAST(NULL AS STRING) FROM numbers WHERE id < 3;

-- case: a filter guards a computed column
CREATE TABLE shares (share AS 100 / i) LIKE numbers;
SELECT share FROM shares WHERE i <> 0;

-- case: file metadata
CREATE TABLE named (id INT, file_name STRING METADATA FROM 'file.name' VIRTUAL) WITH ('connector' = 'filesystem', 'path' = 'data/nested.jsonl', 'format' = 'json');
SELECT file_name, id FROM named;

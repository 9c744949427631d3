-- case: running aggregates
SELECT id, COUNT(*), COUNT(vc), SUM(vc), MIN(vc), MAX(price), AVG(vc), AVG(price), SUM(price) FROM readings GROUP BY id;

-- case: result types
SELECT SUM(t), SUM(s), SUM(b), SUM(f), SUM(d), SUM(wide), AVG(t), AVG(b), AVG(f), AVG(d), AVG(n), AVG(wide), MIN(p), SUM(id), COUNT(1) FROM numbers;

-- case: columns that are never null
SELECT p, SUM(id), MAX(id), AVG(id) FROM numbers GROUP BY p;

-- case: least and greatest strings and times
SELECT MIN(id), MAX(id), MIN(ts), MAX(ts) FROM readings;

-- case: distinct aggregates
SELECT id, COUNT(DISTINCT vc), SUM(DISTINCT vc), COUNT(DISTINCT price) FROM readings GROUP BY id;

-- case: filtered aggregates
SELECT id, COUNT(*) FILTER (WHERE vc > 2), SUM(vc) FILTER (WHERE price < 2), COUNT(DISTINCT vc) FILTER (WHERE ms >= 0) FROM readings GROUP BY id;

-- case: expressions as keys and over aggregates
SELECT MOD(vc, 2) + 10, UPPER(id), SUM(vc * 2) / COUNT(*), MAX(ms) - MIN(ms) FROM readings GROUP BY MOD(vc, 2), UPPER(id);

-- case: having
SELECT id, SUM(vc) FROM readings GROUP BY id HAVING COUNT(*) > 1 AND SUM(vc) < 10;

-- case: select distinct
SELECT DISTINCT id, vc > 2 FROM readings;

-- case: an aggregate of an aggregate
SELECT n, COUNT(*) FROM (SELECT id, COUNT(*) AS n FROM readings GROUP BY id) GROUP BY n;

-- case: an aggregate that nothing reads
SELECT id FROM (SELECT id, SUM(vc) AS total FROM readings GROUP BY id);

-- case: a changelog passes through
SELECT id, UPPER(name), stock FROM products WHERE stock > 2;

-- case: retracting sums
SELECT name, COUNT(*), SUM(stock), SUM(weight), AVG(stock), AVG(weight), SUM(rate) FROM products GROUP BY name;

-- case: retracting extremes
SELECT name, MIN(stock), MAX(stock), MAX(weight) FROM products GROUP BY name;

-- case: retracting distinct counts
SELECT COUNT(DISTINCT name), COUNT(DISTINCT stock), MIN(name) FROM products;

-- case: batch mode, in any order
SET 'execution.runtime-mode' = 'batch';
SELECT id, COUNT(*), SUM(price) FROM readings GROUP BY id;

-- case: batch mode over no rows
SET 'execution.runtime-mode' = 'batch';
SELECT COUNT(*), SUM(vc) FROM readings WHERE vc > 100;

-- case: a column outside the grouping
SELECT id, vc FROM readings GROUP BY id;

-- case: an aggregate in where
SELECT id FROM readings WHERE SUM(vc) > 1 GROUP BY id;

-- case: a count that reads no column
SELECT COUNT(*) FROM readings;

-- case: counts of several columns
SELECT COUNT(DISTINCT id, vc) FROM readings;

-- case: nested keys
SELECT who.home, COUNT(*) FROM nested GROUP BY who.home;

-- case: a filtered aggregate of a changelog
SELECT name, MAX(stock) FILTER (WHERE weight < 1), COUNT(*) FILTER (WHERE stock = 9) FROM products GROUP BY name;

-- case: a constant key
SELECT 'all', COUNT(*) FROM readings GROUP BY 'all';

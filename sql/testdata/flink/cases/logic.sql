-- case: three-valued logic
SELECT p, q, p AND q, p OR q, NOT p, p = q, p < q, p AND q AND id > 1, p OR q OR id = 9 FROM numbers;

-- case: truth tests
SELECT p IS TRUE, p IS NOT TRUE, p IS FALSE, p IS NOT FALSE, p IS UNKNOWN, i IS NULL, i IS NOT NULL FROM numbers;

-- case: distinctness
SELECT p IS DISTINCT FROM q, t IS NOT DISTINCT FROM i, s IS DISTINCT FROM NULL FROM numbers;

-- case: where drops unknown
SELECT id FROM numbers WHERE NOT (i > 0 AND p);

-- case: in lists
SELECT i IN (0, 3, 15), i NOT IN (0, 3), i IN (t, b), m IN (2.5, 3.14, 0), d IN (0.1, 2.25), b IN (1, 3, 10000000000) FROM numbers;

-- case: in lists with null
SELECT i IN (3, NULL), i NOT IN (3, NULL) FROM numbers;

-- case: in lists of strings
SELECT id, u IN ('o', 'ß', 'abc', ''), u NOT IN ('x', ',') FROM texts;

-- case: between
SELECT i BETWEEN 0 AND 15, i NOT BETWEEN t AND b, m BETWEEN -1 AND 2.5, i BETWEEN SYMMETRIC 15 AND 0, t BETWEEN 1 AND s FROM numbers;

-- case: searched case
SELECT CASE WHEN i > 10 THEN 'big' WHEN i > 0 THEN 'small' WHEN i IS NULL THEN 'none' END, CASE WHEN p THEN i ELSE m END, CASE WHEN q THEN t ELSE d END FROM numbers;

-- case: simple case
SELECT CASE t WHEN 7 THEN 'seven' WHEN 1, 2 THEN 'few' ELSE 'other' END, CASE p WHEN TRUE THEN 1 WHEN FALSE THEN 0 END FROM numbers;

-- case: case guards a division
SELECT CASE WHEN i = 0 THEN NULL ELSE 100 / i END, CASE WHEN t <> 0 THEN m / t ELSE -1 END FROM numbers;

-- case: conditions guard a division
SELECT id, 100 / i FROM numbers WHERE t <> 0 AND i <> 0 AND 10 / t > 0;

-- case: coalesce and its kin
SELECT COALESCE(s, i, -1), COALESCE(m, i), COALESCE(f, d), IFNULL(i, 0), NULLIF(t, 1), NULLIF(i, t), IF(p, i, b), COALESCE(NULL, id) FROM numbers;

-- case: common types of decimals
SELECT COALESCE(m, n), COALESCE(wide, b), COALESCE(m, 0), CASE WHEN p THEN m ELSE 0.12345 END, CASE WHEN p THEN n ELSE f END, IF(q, m, n) FROM numbers;

-- case: null operands
SELECT i + CAST(NULL AS INT), i = CAST(NULL AS INT), p AND CAST(NULL AS BOOLEAN), CAST(NULL AS STRING) FROM numbers;

-- case: where needs a condition
SELECT id FROM numbers WHERE i;

-- case: names are case-sensitive
SELECT ID FROM numbers;

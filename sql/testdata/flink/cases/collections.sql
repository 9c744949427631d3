-- case: unnest an array
SELECT id, tag FROM nested CROSS JOIN UNNEST(tags) AS t(tag);

-- case: unnest rows
SELECT id, i.sku, i.price FROM nested, UNNEST(items) AS i;

-- case: unnest a map
SELECT id, k, v FROM nested, UNNEST(scores) AS s(k, v);

-- case: unnest keeps a row with no elements
SELECT id, tag FROM nested LEFT JOIN UNNEST(tags) AS t(tag) ON TRUE;

-- case: an alias names a lone column
SELECT tag, COUNT(*) FROM nested, UNNEST(tags) AS tag GROUP BY tag;

-- case: unnest a changelog
SELECT SUM(n) FROM products, UNNEST(ARRAY[id, stock]) AS t(n);

-- case: values, in any order
SELECT * FROM (VALUES (1, 'a', 1.5), (2, 'bcd', 10.25), (3, CAST(NULL AS STRING), 0)) AS t(id, s, m) WHERE id > 0;

-- case: insert values, in any order
CREATE TABLE o (a BIGINT, b STRING, c DOUBLE, d TIMESTAMP(3)) WITH ('connector' = 'print');
INSERT INTO o VALUES (1, 'é', 1.5, TIMESTAMP '2020-01-01 00:00:00'), (2, 'long', 2, TIMESTAMP '2020-01-01 00:00:00.5');

-- case: rows of different lengths
VALUES (1, 2), (3);

-- case: letter case and length
SELECT UPPER(s), LOWER(s), CHAR_LENGTH(s), CHARACTER_LENGTH(u), INITCAP(s), REVERSE(s) FROM texts;

-- case: concatenation
SELECT s || '-' || u, CONCAT(s, u, '!'), CONCAT_WS('/', s, u, 'z'), CONCAT_WS(u, 'a', 'b') FROM texts;

-- case: concatenation of numbers
SELECT s || n FROM texts;

-- case: substrings
SELECT SUBSTRING(s, 2), SUBSTRING(s FROM 2 FOR 3), SUBSTRING(s, n), SUBSTR(s, n, 2), SUBSTRING(s, 0, 2), SUBSTRING(s, 1, n), LEFT(s, n), RIGHT(s, n) FROM texts;

-- case: trimming
SELECT TRIM(s), LTRIM(s), RTRIM(s), TRIM(LEADING 'a' FROM s), TRIM(TRAILING FROM s), TRIM(BOTH 'c' FROM s), TRIM('H' FROM s), LTRIM(s, 'ab'), BTRIM(s, 'ac') FROM texts;

-- case: searching
SELECT POSITION(u IN s), LOCATE(u, s), LOCATE('b', s, 3), INSTR(s, 'b'), STARTSWITH(s, u), ENDSWITH(s, u) FROM texts;

-- case: replacing and padding
SELECT REPLACE(s, u, '<>'), LPAD(s, 8, '*-'), RPAD(s, 8, 'é'), LPAD(u, n, ''), REPEAT(u, 2) FROM texts;

-- case: splitting
SELECT SPLIT_INDEX(s, ',', 0), SPLIT_INDEX(s, ',', n), SPLIT_INDEX(s, ',', 3), SPLIT_INDEX(s, 'bc', 1) FROM texts;

-- case: like
SELECT s LIKE 'H%', s LIKE '%c', s LIKE '%b%', s LIKE '_本%', s NOT LIKE '%', s LIKE '', s LIKE 'a%b%c', s LIKE '%a.b', s LIKE 'abcab_', s LIKE 'h%' FROM texts;

-- case: like with an escape or a column
SELECT s LIKE '%!%!_%' ESCAPE '!', s LIKE u, s LIKE '%' || u || '%', s LIKE '50\%%' FROM texts;

-- case: regular expressions
SELECT REGEXP(s, '^[a-z]+$'), REGEXP(s, 'b,'), REGEXP_EXTRACT(s, '(\w+), (\w+)', 2), REGEXP_EXTRACT(s, '[a-c]+'), REGEXP_EXTRACT(s, '(x)?b', 1), REGEXP_REPLACE(s, '[aeiou]+', '#'), REGEXP_REPLACE(s, '(b)', '$1$1') FROM texts;

-- case: string order
SELECT s < u, s >= 'a', s = '', u <> ' ', s BETWEEN 'A' AND 'Z' FROM texts;

-- case: digests
SELECT MD5(s), SHA256(u) FROM texts;

-- case: bytes
SELECT bin, CAST(bin AS STRING), CAST(u AS BYTES), bin = x'6869' FROM texts;

-- case: quotes and characters beyond the basic plane
SELECT 'it''s', CHAR_LENGTH('a😀b'), SUBSTRING('a😀b', 2, 1), UPPER('😀é') AS `odd ``name` FROM texts WHERE id = 1;

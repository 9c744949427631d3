-- case: between numbers
SELECT CAST(t AS BIGINT), CAST(s AS INT), CAST(i AS DOUBLE), CAST(b AS FLOAT), CAST(d AS INT), CAST(f AS DOUBLE), CAST(d AS FLOAT), CAST(m AS INT), CAST(m AS DOUBLE), CAST(wide AS FLOAT) FROM numbers;

-- case: to decimals
SELECT CAST(i AS DECIMAL(12, 2)), CAST(d AS DECIMAL(12, 3)), CAST(f AS DECIMAL(20, 10)), CAST(m AS DECIMAL(12, 2)), CAST(m AS DECIMAL), CAST(wide AS DECIMAL(20, 5)) FROM numbers;

-- case: numbers to strings
SELECT CAST(t AS STRING), CAST(b AS VARCHAR), CAST(f AS STRING), CAST(d AS STRING), CAST(m AS STRING), CAST(wide AS STRING), CAST(p AS STRING) FROM numbers;

-- case: booleans and numbers
SELECT CAST(p AS INT), CAST(i AS BOOLEAN), CAST(q AS DOUBLE), CAST(p AS DECIMAL(3, 1)) FROM numbers;

-- case: strings to numbers
SELECT CAST(whole AS INT), CAST(whole AS TINYINT), CAST(fraction AS DOUBLE), CAST(fraction AS FLOAT), CAST(fraction AS DECIMAL(8, 2)), CAST(truth AS BOOLEAN) FROM spellings;

-- case: strings to times
SELECT CAST(`day` AS DATE), CAST(clock AS TIME), CAST(moment AS TIMESTAMP(3)), CAST(moment AS TIMESTAMP), CAST(moment AS TIMESTAMP(0)), CAST(moment AS TIMESTAMP_LTZ(3)) FROM spellings;

-- case: try_cast gives null
SELECT TRY_CAST(odd AS INT), TRY_CAST(odd AS DOUBLE), TRY_CAST(odd AS DATE), TRY_CAST(odd AS TIMESTAMP(3)), TRY_CAST(odd AS BOOLEAN), TRY_CAST(whole AS BIGINT) FROM spellings;

-- case: a bad cast fails
SELECT CAST(odd AS INT) FROM spellings;

-- case: a fraction in a string to an integer
SELECT TRY_CAST(fraction AS INT) FROM spellings;

-- case: lengths
SELECT CAST(s AS VARCHAR(3)), CAST(u AS CHAR(2)), CAST(id * 100 AS VARCHAR(2)) FROM texts;

-- case: times to strings
SELECT CAST(d AS STRING), CAST(t AS STRING), CAST(ts AS STRING), CAST(fine AS STRING), CAST(ltz AS STRING), CAST(CAST(ts AS TIMESTAMP(0)) AS STRING) FROM times;

-- case: between times
SELECT CAST(d AS TIMESTAMP(3)), CAST(ts AS DATE), CAST(fine AS TIMESTAMP(3)), CAST(ts AS TIMESTAMP_LTZ(3)), CAST(ltz AS TIMESTAMP(3)), CAST(ltz AS DATE), CAST(t AS TIMESTAMP(0)) FROM times;

-- case: timestamps to times of day
SELECT CAST(CAST(ts AS TIME) AS STRING), CAST(CAST(ltz AS TIME) AS STRING) FROM times WHERE id <> 2;

-- case: nested values to strings
SELECT CAST(who AS STRING), CAST(tags AS STRING), CAST(scores AS STRING), CAST(items AS STRING) FROM nested;

-- case: nested casts
SELECT CAST(who AS ROW<a STRING, b ROW<c STRING, d DOUBLE>>), CAST(scores AS MAP<STRING, BIGINT>), CAST(items AS ARRAY<ROW<s STRING, p INT>>) FROM nested;

-- case: a number is not a timestamp
SELECT CAST(ms AS TIMESTAMP(3)) FROM times;

-- case: a date is not a number
SELECT CAST(d AS INT) FROM times;

-- case: every time type prints
SELECT * FROM times;

-- case: literals
SELECT DATE '2020-02-29', TIME '01:02:03', TIMESTAMP '2020-10-01 00:01:00', TIMESTAMP '1969-12-31 23:59:59.12' FROM times WHERE id = 1;

-- case: extract
SELECT EXTRACT(YEAR FROM ts), EXTRACT(MONTH FROM d), EXTRACT(DAY FROM ltz), EXTRACT(HOUR FROM ts), EXTRACT(MINUTE FROM t), EXTRACT(SECOND FROM ts), EXTRACT(DOW FROM d), EXTRACT(DOY FROM d), EXTRACT(EPOCH FROM ts), EXTRACT(MILLISECOND FROM ts) FROM times WHERE id <> 2;

-- case: fields by function
SELECT YEAR(d), QUARTER(d), MONTH(d), WEEK(d), DAYOFYEAR(d), DAYOFMONTH(d), DAYOFWEEK(d), HOUR(t), MINUTE(t), SECOND(t) FROM times;

-- case: date_format
SELECT DATE_FORMAT(ts, 'yyyy-MM-dd'), DATE_FORMAT(ts, 'HH:mm'), DATE_FORMAT(fine, 'yy/M/d H:m:s.SSSSSS'), DATE_FORMAT(ltz, 'yyyyMMdd''T''HHmmss.SSS'), DATE_FORMAT(ts, 'EEE, dd MMM yyyy hh a'), DATE_FORMAT(ts, 'EEEE MMMM D') FROM times;

-- case: date_format of a string
SELECT DATE_FORMAT('2020-02-29 12:34:56', 'dd.MM.yyyy HH') FROM times WHERE id = 1;

-- case: adding intervals
SELECT ts + INTERVAL '1' SECOND, ts - INTERVAL '1.5' SECOND, ts + INTERVAL '36' HOUR, ltz - INTERVAL '10' MINUTES, d + INTERVAL '1' DAY, INTERVAL '1 02:03' DAY TO MINUTE + ts, t + INTERVAL '1' HOUR, ts + 2 * INTERVAL '1' DAY, ts + id * INTERVAL '1' MINUTE FROM times;

-- case: adding months
SELECT ts + INTERVAL '1' MONTH, d - INTERVAL '1' YEAR, d + INTERVAL '1-2' YEAR TO MONTH FROM times WHERE id <> 2;

-- case: timestampadd
SELECT TIMESTAMPADD(MINUTE, id, ts), TIMESTAMPADD(DAY, -1, d), TIMESTAMPADD(WEEK, 1, d), TIMESTAMPADD(MONTH, 1, d), TIMESTAMPADD(HOUR, 1, d) FROM times;

-- case: timestampdiff
SELECT TIMESTAMPDIFF(SECOND, ts, TIMESTAMP '2021-01-01 00:00:00'), TIMESTAMPDIFF(DAY, ts, fine), TIMESTAMPDIFF(HOUR, d, ts), TIMESTAMPDIFF(MONTH, d, DATE '2021-02-28'), TIMESTAMPDIFF(YEAR, ts, fine) FROM times;

-- case: floor and ceiling
SELECT FLOOR(ts TO MINUTE), FLOOR(ts TO DAY), CEIL(ts TO HOUR), FLOOR(ltz TO HOUR), FLOOR(d TO MONTH), FLOOR(ts TO YEAR), FLOOR(d TO WEEK), FLOOR(d TO QUARTER) FROM times WHERE id <> 2;

-- case: from epoch numbers
SELECT TO_TIMESTAMP_LTZ(ms, 3), TO_TIMESTAMP_LTZ(ms / 1000, 0), FROM_UNIXTIME(ms / 1000), FROM_UNIXTIME(ms / 1000, 'yyyy/MM/dd HH'), TO_TIMESTAMP(FROM_UNIXTIME(ms / 1000)) FROM times;

-- case: parsing
SELECT TO_TIMESTAMP(moment), TO_DATE(`day`), TO_TIMESTAMP(odd), TO_TIMESTAMP('05/01/2021 13:14', 'dd/MM/yyyy HH:mm'), TO_DATE('20210105', 'yyyyMMdd'), UNIX_TIMESTAMP('1970-01-02 00:00:01'), UNIX_TIMESTAMP('2021.01.05', 'yyyy.MM.dd') FROM spellings;

-- case: comparisons
SELECT ts < fine, ts = ltz, d < CAST(ts AS DATE), ts > TIMESTAMP '2020-02-29 12:34:56', d = DATE '2020-02-29', t > TIME '12:00:00', ts >= '2021-01-01 00:00:00', d BETWEEN '2020-01-01' AND '2021-12-31' FROM times;

-- case: a local time zone
SET 'table.local-time-zone' = 'Europe/Berlin';
SELECT CAST(ltz AS STRING), CAST(ltz AS TIMESTAMP(3)), CAST(ts AS TIMESTAMP_LTZ(3)), CAST(ltz AS DATE), HOUR(ltz), DATE_FORMAT(ltz, 'dd HH:mm'), FROM_UNIXTIME(ms / 1000), FLOOR(ltz TO DAY), UNIX_TIMESTAMP('1970-01-02 00:00:01'), ltz FROM times;

-- case: the clock is past 2020
SELECT CURRENT_TIMESTAMP > ltz, NOW() > ltz, CURRENT_DATE > d, LOCALTIMESTAMP > ts, PROCTIME() IS NOT NULL FROM times WHERE id = 1;

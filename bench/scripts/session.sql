{{template "sums.sql" .}}FROM TABLE(SESSION(TABLE readings PARTITION BY id, DESCRIPTOR(event_time), INTERVAL '1' MINUTE))
GROUP BY id, window_start, window_end;

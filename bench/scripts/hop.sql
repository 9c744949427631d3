{{template "sums.sql" .}}FROM TABLE(HOP(TABLE readings, DESCRIPTOR(event_time), INTERVAL '1' SECOND, INTERVAL '1' MINUTE))
GROUP BY id, window_start, window_end;

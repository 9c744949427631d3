{{/* Each auction's bids in the last ten seconds. */ -}}
{{template "bid.sql" .}}
CREATE TABLE answer (auction BIGINT, bids BIGINT, window_start TIMESTAMP(3), window_end TIMESTAMP(3)) WITH ({{.Sink}});

INSERT INTO answer
SELECT auction, COUNT(*), window_start, window_end
FROM TABLE(HOP(TABLE bid, DESCRIPTOR(date_time), INTERVAL '2' SECOND, INTERVAL '10' SECOND))
GROUP BY auction, window_start, window_end;

{{/* Every bid, unchanged. */ -}}
{{template "bid.sql" .}}
CREATE TABLE answer (auction BIGINT, bidder BIGINT, price BIGINT, date_time TIMESTAMP(3), extra STRING) WITH ({{.Sink}});

INSERT INTO answer
SELECT auction, bidder, price, date_time, extra FROM bid;

{{/* Prices in another currency. */ -}}
{{template "bid.sql" .}}
CREATE TABLE answer (auction BIGINT, bidder BIGINT, price DECIMAL(23, 3), date_time TIMESTAMP(3), extra STRING) WITH ({{.Sink}}, 'json.encode.decimal-as-plain-number' = 'true');

INSERT INTO answer
SELECT auction, bidder, price * 0.908, date_time, extra FROM bid;

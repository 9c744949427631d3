{{/* The bids on a few auctions. */ -}}
{{template "bid.sql" .}}
CREATE TABLE answer (auction BIGINT, price BIGINT) WITH ({{.Sink}});

INSERT INTO answer
SELECT auction, price FROM bid WHERE MOD(auction, 123) = 0;

-- case: q0, every bid
SELECT auction, bidder, price, `dateTime`, extra FROM bid;

-- case: q1, prices in another currency
CREATE TABLE euros (auction BIGINT, bidder BIGINT, price DECIMAL(23, 3), `dateTime` TIMESTAMP(3), extra VARCHAR) WITH ('connector' = 'print');
INSERT INTO euros SELECT auction, bidder, 0.908 * price, `dateTime`, extra FROM bid;

-- case: q2, bids on some auctions
SELECT auction, price FROM bid WHERE MOD(auction, 123) = 0;

-- case: q5's counts, bids on each auction in a sliding window, in any order
SELECT auction, COUNT(*) AS bids, window_start, window_end
FROM TABLE(HOP(TABLE bid, DESCRIPTOR(`dateTime`), INTERVAL '2' SECOND, INTERVAL '10' SECOND)) GROUP BY auction, window_start, window_end;

-- case: q11, bids in each bidder's sessions, in any order
SELECT bidder, COUNT(*) AS bids, SESSION_START(`dateTime`, INTERVAL '10' SECOND), SESSION_END(`dateTime`, INTERVAL '10' SECOND)
FROM bid GROUP BY bidder, SESSION(`dateTime`, INTERVAL '10' SECOND);

-- case: q17, each auction's figures by day
SELECT auction, DATE_FORMAT(`dateTime`, 'yyyy-MM-dd') AS `day`, COUNT(*),
  COUNT(*) FILTER (WHERE price < 10000), COUNT(*) FILTER (WHERE price >= 10000 AND price < 1000000), COUNT(*) FILTER (WHERE price >= 1000000),
  MIN(price), MAX(price), AVG(price), SUM(price)
FROM bid GROUP BY auction, DATE_FORMAT(`dateTime`, 'yyyy-MM-dd');

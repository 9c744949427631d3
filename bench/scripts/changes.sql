CREATE TABLE orders (id BIGINT, customer STRING, amount BIGINT) WITH ({{.Source}});

CREATE TABLE totals (customer STRING, order_count BIGINT, amount BIGINT) WITH ({{.Sink}});

INSERT INTO totals SELECT customer, COUNT(*), SUM(amount) FROM orders GROUP BY customer;

-- What each customer owes, kept up to date from a database's changes.
-- The file has one change twice. With the primary key it counts once.

CREATE TABLE orders (
  id INT PRIMARY KEY NOT ENFORCED,
  customer STRING,
  amount DECIMAL(8, 2)
) WITH ('connector' = 'filesystem', 'path' = 'examples/sql/orders.maxwell.jsonl', 'format' = 'maxwell-json');

SELECT customer, SUM(amount) AS owed, MAX(amount) AS largest FROM orders GROUP BY customer;

CREATE TABLE orders (
  id BIGINT,
  customer STRING,
  amount DECIMAL(10, 2),
  PRIMARY KEY (id) NOT ENFORCED
) WITH (
  'connector' = 'kafka',
  'properties.bootstrap.servers' = 'localhost:9092',
  'topic' = 'shop-changes',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'maxwell-json',
  'maxwell-json.table.include' = 'orders'
);

CREATE TABLE customer_totals (
  customer STRING,
  orders BIGINT,
  amount DECIMAL(20, 2),
  PRIMARY KEY (customer) NOT ENFORCED
) WITH (
  'connector' = 'jdbc',
  'url' = 'jdbc:mysql://localhost:3306/weir',
  'table-name' = 'customer_totals',
  'username' = '${env:MYSQL_USER}',
  'password' = '${env:MYSQL_PASSWORD}'
);

INSERT INTO customer_totals SELECT customer, COUNT(*), SUM(amount) FROM orders GROUP BY customer;

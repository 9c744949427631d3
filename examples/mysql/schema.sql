CREATE TABLE customer_totals (
  customer VARCHAR(64) COLLATE utf8mb4_bin PRIMARY KEY,
  orders BIGINT NOT NULL,
  amount DECIMAL(20, 2)
);

-- case: every numeric type prints
SELECT * FROM numbers;

-- case: literals
SELECT 1, -2147483648, 2147483648, 1.50, 0.001, .5, 1e3, 1.5E-7, 1234567890123456.789, 'x', TRUE, x'4142' FROM numbers WHERE id = 1;

-- case: integer arithmetic widens
SELECT t + t, t * s, s - i, i + b, -t, +s, t + 1, b * 2 FROM numbers;

-- case: integer division and remainder
SELECT i / t, b / 2, s / t, i % t, MOD(b, 7), MOD(i, t), MOD(t, b), 7 / 2, -7 / 2 FROM numbers WHERE t <> 0;

-- case: floating point arithmetic
SELECT f + f, f * d, f / 3, d - i, f + b, d * m, f + m, f * 1.5, d / 0e0, -d FROM numbers;

-- case: decimal sums and differences
SELECT m + n, m - n, m + i, b - m, m + 1, m + 0.0001, wide + m, wide - wide, wide + b, -m FROM numbers;

-- case: decimal products
SELECT m * n, m * m, m * i, m * 2, 0.908 * b, t * m, wide * m, wide * wide, wide * 10 FROM numbers;

-- case: decimal quotients
SELECT m / n, n / m, m / 3, i / m, 1 / m, m / 0.7, wide / m, m / wide, wide / 3, b / 100.0 FROM numbers WHERE m <> 0;

-- case: decimal remainders
SELECT m % n, MOD(m, 2), MOD(i, m), MOD(m, 0.7), MOD(wide, n) FROM numbers WHERE m <> 0;

-- case: precedence
SELECT 1 + 2 * 3 - 4 / 2, (1 + 2) * 3, -i * -2, 10 - 3 - 2, 2 * i % 7, NOT i > 0 AND p OR q FROM numbers;

-- case: absolute values and signs
SELECT ABS(t), ABS(i), ABS(f), ABS(d), ABS(m), SIGN(i), SIGN(d), SIGN(m) FROM numbers;

-- case: floor and ceiling
SELECT FLOOR(i), FLOOR(d), CEIL(d), CEILING(f), FLOOR(m), CEIL(m), FLOOR(wide) FROM numbers;

-- case: rounding
SELECT ROUND(m), ROUND(m, 2), ROUND(m, 5), ROUND(m, -1), ROUND(d), ROUND(d, 3), ROUND(f, 1), ROUND(i, -1), ROUND(b, 2), ROUND(wide, 4) FROM numbers;

-- case: powers and logarithms
SELECT POWER(t, 2), SQRT(ABS(i)), LN(1), EXP(0), LOG10(100), POWER(m, 1) FROM numbers;

-- case: greatest and least
SELECT GREATEST(t, s, i), LEAST(i, b), GREATEST(m, n), LEAST(d, 1) FROM numbers;

-- case: comparisons across types
SELECT t = i, i < b, f > d, m >= n, m = 2.5, i <> m, d <= m, wide > 1, f = 0.3, b = 9007199254740992, i <> 3, f = 2.5 FROM numbers;

-- case: a number compared with a string
SELECT id FROM numbers WHERE i > '2';

-- case: a string in arithmetic
SELECT i + '2' FROM numbers;

-- case: division by zero
SELECT 1 / i FROM numbers;

-- case: decimal division by zero
SELECT 1 / m FROM numbers;

-- case: booleans are not numbers
SELECT p + 1 FROM numbers;

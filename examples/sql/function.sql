-- The commonest words of a book. The module in udfs/words splits the lines.

SET 'execution.runtime-mode' = 'batch';

CREATE FUNCTION words AS 'bin/udfs/words.wasm';

CREATE TABLE book (line STRING) WITH ('connector' = 'filesystem', 'path' = 'examples/book.txt', 'format' = 'text');

SELECT LOWER(word) AS word, COUNT(*) AS times
FROM book, LATERAL TABLE(words(line)) AS w(word)
GROUP BY LOWER(word)
HAVING COUNT(*) >= 3;

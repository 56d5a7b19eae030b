-- Callbacks look for their deliveries many at a time.
DROP FUNCTION IF EXISTS taskwell.candidates;
CREATE TYPE taskwell.callback AS (n integer, supplier text, key_start text, order_id text);

-- For pgbench: each transaction submits :size echo tasks.
\set n :n + 1
SELECT count(taskwell.submit(json_build_object(
           'id', concat_ws('-', :prefix::text, :client_id::text, :n::text, i), 'text', 'hello')))
  FROM generate_series(1, :size::integer) i;

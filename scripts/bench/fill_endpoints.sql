-- Copies one endpoint until there are :count, each in an account of its own. The copies get no events, since their
-- secrets open only for the original.
INSERT INTO taskwell.endpoint
SELECT copy.* FROM (SELECT e FROM taskwell.endpoint e LIMIT 1) original,
       generate_series(1, :count - (SELECT count(*) FROM taskwell.endpoint)) n,
       jsonb_populate_record(original.e, jsonb_build_object('name', 'copy-' || n, 'account', 'copy-' || n)) copy;
ANALYZE taskwell.endpoint;

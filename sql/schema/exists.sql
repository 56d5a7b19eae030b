-- A row if the schema was ever installed.
SELECT 1 FROM pg_catalog.pg_tables WHERE schemaname = 'taskwell' AND tablename = 'installed';

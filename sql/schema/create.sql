-- IF NOT EXISTS would need the right to create schemas, even where an administrator has made this one.
DO $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_catalog.pg_namespace WHERE nspname = 'taskwell') THEN
        CREATE SCHEMA taskwell;
    END IF;
END
$$;

-- A row for each migration, and one named 'routines' with the digest of all functions and views.
CREATE TABLE taskwell.installed (
    name         text PRIMARY KEY,
    digest       text NOT NULL,
    version      text NOT NULL, -- of the program that installed it
    installed_at timestamptz NOT NULL DEFAULT now()
);

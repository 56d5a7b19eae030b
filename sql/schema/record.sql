-- $1 name, $2 digest, $3 the program's version.
INSERT INTO taskwell.installed (name, digest, version) VALUES ($1, $2, $3)
    ON CONFLICT (name) DO UPDATE SET digest = excluded.digest, version = excluded.version, installed_at = now();

-- PostgreSQL lets everyone call a new function, and so does a dump that was restored without its grants.
REVOKE EXECUTE ON ALL ROUTINES IN SCHEMA taskwell FROM PUBLIC;
-- A store that had no identity belongs where it is first migrated.
SELECT taskwell.vouch() FROM taskwell.store WHERE place IS NULL;
COMMIT;

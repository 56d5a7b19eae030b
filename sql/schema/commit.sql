-- PostgreSQL lets everyone call a new function.
REVOKE EXECUTE ON ALL ROUTINES IN SCHEMA taskwell FROM PUBLIC;
COMMIT;

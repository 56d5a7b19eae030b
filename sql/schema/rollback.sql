-- PgBouncer would drop a server connection that is left inside a transaction.
ROLLBACK;

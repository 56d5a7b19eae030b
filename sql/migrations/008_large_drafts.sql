-- Keeps drafts of middling size out of the record, where each byte costs two and a half for the fillfactor's sake.
--
-- PostgreSQL moves values out of a row only if it has about 2 kB, whatever the target. So insert() gives such a row
-- that much `padding`, which compresses to almost nothing.
ALTER TABLE taskwell.task
    ADD padding text COMPRESSION lz4,
    ALTER progress SET COMPRESSION lz4,
    SET (toast_tuple_target = 900);

DROP FUNCTION IF EXISTS taskwell.hold_restored, taskwell.reap;

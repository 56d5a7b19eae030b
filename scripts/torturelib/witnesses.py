"""Triggers that note what the final rows can no longer show."""

WITNESSES = """
CREATE SCHEMA witness;
CREATE TABLE witness.change (id text, change text);
CREATE TABLE witness.taken (lease bigint, made_at timestamptz, ids text[], placed timestamptz[],
                            noted_at timestamptz DEFAULT clock_timestamp(),
                            asked_at timestamptz DEFAULT now());

CREATE FUNCTION witness.note_change() RETURNS trigger LANGUAGE plpgsql AS
    $$ DECLARE marks text[] := CASE WHEN NEW.contradicted THEN '{contradicted,placed_at}' ELSE '{}' END;
       BEGIN INSERT INTO witness.change SELECT OLD.id, OLD || ' became ' || NEW
              WHERE to_jsonb(OLD) - marks <> to_jsonb(NEW) - marks;
             RETURN NULL; END $$;
CREATE TRIGGER witness AFTER UPDATE ON taskwell.task FOR EACH ROW
    WHEN (OLD.finished_at IS NOT NULL AND OLD IS DISTINCT FROM NEW) EXECUTE FUNCTION witness.note_change();

CREATE FUNCTION witness.note_taken() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN INSERT INTO witness.taken VALUES (NEW.lease, NEW.made_at, NEW.ids, NEW.placed);
             RETURN NULL; END $$;
CREATE TRIGGER witness AFTER INSERT ON taskwell.lease_commit FOR EACH ROW
    WHEN (NEW.ids <> '{}') EXECUTE FUNCTION witness.note_taken();

CREATE FUNCTION witness.note_job() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN INSERT INTO witness.taken (ids) VALUES (ARRAY[NEW.id]); RETURN NULL; END $$;
CREATE TRIGGER witness AFTER INSERT ON taskwell.held FOR EACH ROW EXECUTE FUNCTION witness.note_job();
"""

# The last run of a task that was not cancelled held a slot from the commit that took it until it finished.
# A lease's last second is left out: those commits may have landed after its death had freed the slots.
# So are the tasks that a callback may have finished, which it can do long after that death.
MOST_ACTIVE = """
WITH held AS (
    SELECT instance, made_at, finished_at, max(finished_at) OVER (PARTITION BY lease.id) AS leases_last
      FROM witness.taken JOIN taskwell.lease ON lease.id = taken.lease,
           unnest(ids, placed) one (id, placed_at), taskwell.task
     WHERE task.id = one.id AND task.placed_at = coalesce(one.placed_at, made_at)
       AND state IN ('Succeeded', 'Failed') AND kind NOT IN ('job', 'event', 'replay', 'webhook')
       AND target IS DISTINCT FROM 'calls')
SELECT instance, sum(change) OVER (PARTITION BY instance ORDER BY moment, change) AS active, moment
  FROM held, LATERAL (VALUES (made_at, 1), (finished_at, -1)) AS event (moment, change)
 WHERE finished_at < leases_last - interval '1 s'
 ORDER BY active DESC LIMIT 1"""

-- The tasks that hold a slot, with the commit that took them. That commit's `openings` stand for a progress that
-- the record lacks. The jobs that users' workers hold are here too, with no commit.
CREATE OR REPLACE VIEW taskwell.listed AS
SELECT c.lease, c.number, c.made_at, c.openings, taken.id COLLATE "C", taken.tenant COLLATE "C",
       coalesce(taken.placed_at, c.made_at) AS placed_at, taken.placed_at IS NULL AS inserted
  FROM taskwell.lease l,
       LATERAL (SELECT * FROM taskwell.lease_commit c WHERE c.lease = l.id AND c.number >= l.oldest_open
                UNION ALL
                SELECT * FROM taskwell.lease_commit c
                 WHERE c.lease = l.id AND c.number = ANY (l.held) AND c.number < l.oldest_open) c,
       unnest(c.ids, c.tenants, c.placed) taken (id, tenant, placed_at)
 WHERE l.ended_at IS NULL OR l.ended_at > now() - interval '1 day' -- a dead worker's commit may land late
UNION ALL
SELECT NULL, NULL, h.taken_at, NULL, h.id, h.tenant, h.placed_at, false FROM taskwell.held h;

CREATE OR REPLACE VIEW taskwell.holding AS
SELECT listed.lease, listed.number, listed.made_at, listed.openings, t.*
  FROM taskwell.listed, LATERAL (
       SELECT * FROM taskwell.task t WHERE t.id = listed.id AND t.tenant = listed.tenant OFFSET 0) t
 WHERE t.placed_at = listed.placed_at AND t.finished_at IS NULL
   AND (NOT listed.inserted OR (t.state = 'Running' AND t.runs = 0)); -- as in release()

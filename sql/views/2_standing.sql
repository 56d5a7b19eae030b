-- How each task stands: its record, and whether a worker has claimed it since. It calls no function of ours,
-- so that users need no grant on one.
CREATE OR REPLACE VIEW taskwell.standing AS
SELECT t.tenant, t.id, t.kind, t.target, t.order_id, t.labels, t.priority, t.request_id, t.draft, t.parent,
       t.relation::text, t.announces, t.key, t.progress, t.result, t.error_code, t.error_message,
       t.cancel_requested, t.doubtful, t.fence, t.runs, t.rewinds, t.rewinds_at_end, t.created_at, t.placed_at,
       t.started_at, t.finished_at, t.trouble, t.traceparent, t.contradicted,
       CASE WHEN claimed THEN 'Running' ELSE t.state::text END AS state,
       CASE WHEN blocked AND t.state = 'Queued' THEN 'blocked' WHEN NOT claimed OR t.reason = 'restored' THEN t.reason
       END AS reason,
       CASE WHEN claimed OR t.due_at IS NULL OR (blocked AND t.state = 'Queued') THEN NULL WHEN t.by_wall THEN t.due_at
            ELSE t.due_at - (SELECT s.lost_us - s.gained_us FROM taskwell.store s WHERE s.one) * interval '1 us'
       END AS next_run_at,
       t.deadline, t.follows, t.sequence, blocked
  FROM taskwell.task t, LATERAL (
       SELECT t.finished_at IS NULL AND (t.follows IS NOT NULL OR t.sequence IS NOT NULL)
          AND EXISTS (SELECT FROM taskwell.blocked q WHERE q.id = t.id AND q.tenant = t.tenant OFFSET 0) AS blocked
       OFFSET 0) flow, LATERAL (
       SELECT t.due_at IS NOT NULL AND NOT blocked
          AND NOT EXISTS (SELECT FROM taskwell.ready q
                           WHERE (q.tenant, q.kind, q.target, q.priority, q.due_at, q.id)
                               = (t.tenant, t.kind, t.target, t.priority, t.due_at, t.id)
                             AND q.stage = CASE WHEN t.state = 'Unknown' THEN 2 ELSE least(t.runs, 1) END -- as stage()
                          OFFSET 0)
          AND NOT EXISTS (SELECT FROM taskwell.later q
                           WHERE (q.by_wall, q.due_at, q.tenant, q.id) = (t.by_wall, t.due_at, t.tenant, t.id)
                          OFFSET 0) AS claimed
       OFFSET 0) queue;

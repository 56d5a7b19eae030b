-- The whole queue. It has no index by age, so only counts and listings should read it.
CREATE OR REPLACE VIEW taskwell.waiting AS
SELECT tenant, id, kind, target, stage, reason, created_at, due_at, by_wall FROM taskwell.ready
UNION ALL
SELECT tenant, id, kind, target, stage, reason, created_at, due_at, by_wall FROM taskwell.later
UNION ALL
SELECT tenant, id, kind, target, stage, CASE WHEN stage = 2 THEN reason ELSE 'blocked' END, created_at, NULL, by_wall
  FROM taskwell.blocked WHERE due_at IS NOT NULL;

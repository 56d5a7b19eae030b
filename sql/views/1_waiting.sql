-- The whole queue. It has no index by age, so only counts and listings should read it.
CREATE OR REPLACE VIEW taskwell.waiting AS
SELECT tenant, id, kind, target, stage, reason, created_at, due_at, by_wall FROM taskwell.ready
UNION ALL
SELECT tenant, id, kind, target, stage, reason, created_at, due_at, by_wall FROM taskwell.later;

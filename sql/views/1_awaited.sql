-- Each entry of `after`, with the task that it stands for.
CREATE OR REPLACE VIEW taskwell.awaited AS
SELECT d.child, d.tenant, d.condition, d.parent, d.named, d.stands_for, t.state, t.result
  FROM taskwell.dependency d, LATERAL (
       SELECT t.state, t.result FROM taskwell.task t WHERE t.id = d.stands_for AND t.tenant = d.tenant OFFSET 0) t;

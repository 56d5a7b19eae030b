-- Queues the delivery that tells a finished task's `notify` webhook. It has no payload: the worker that runs
-- it renders the finished task, which never changes and is not pruned before this one.
CREATE OR REPLACE FUNCTION taskwell.announce(task_id text, task_tenant text, webhook text, task_request text)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO taskwell.task (id, tenant, draft, lane, request_id, created_at, due_at, detour,
                               priority, doubtful, cancel_requested, fence, starts)
    VALUES (task_id || '~notify', task_tenant,
            format('{"id":%s,"kind":"deliver","to":%s}', to_json(task_id || '~notify'), to_json(webhook)),
            'deliver/' || webhook, task_request, now(), now(), 'Queued', 0, false, false, 0, 0)
        ON CONFLICT (id, tenant) DO NOTHING;
    RETURN true;
END
$$;

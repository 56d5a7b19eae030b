/* Random flows, with cancels, retries, doubt and retention, beside a model of the manual's rules. After each
 * move the store must come to stand as the model does. FLOW_SEED and FLOW_MOVES try others. */
#include "test/support/flows.h"

enum { MOST_TASKS = 4096, MOST_PARENTS = 3, SEQUENCES = 3, NONE = -1 };

enum sort { SUCCEEDING, FAILING, SLEEPING, DOUBTFUL, SORTS };
enum standing { BLOCKED, ASLEEP, UNKNOWN, SUCCEEDED, FAILED, CANCELLED, SKIPPED };
enum condition { IF_SUCCEEDED, IF_FAILED, IF_FINISHED, CONDITIONS };

struct model_task {
    const char *id;
    enum sort sort;
    enum standing standing;
    int sequence, first_try, retry;
    bool deleted;
    int parent_count;
    struct {
        int task;
        enum condition condition;
    } parents[MOST_PARENTS];
};

static struct {
    struct daemon *daemon;
    unsigned seed;
    int count;
    struct model_task tasks[MOST_TASKS];
} model;

static int dice(int sides)
{
    return rand_r(&model.seed) % sides;
}

static bool is_open(const struct model_task *task)
{
    return task->standing < SUCCEEDED;
}

static int latest_try(int task)
{
    while (model.tasks[task].retry != NONE)
        task = model.tasks[task].retry;
    return task;
}

/* ---- the rules */

static bool can_never_run(const struct model_task *task)
{
    for (int i = 0; i < task->parent_count; i++) {
        const struct model_task *parent = &model.tasks[task->parents[i].task];

        if (!is_open(parent) &&
            task->parents[i].condition == (parent->standing == SUCCEEDED ? IF_FAILED : IF_SUCCEEDED))
            return true;
    }
    return false;
}

static bool must_wait(const struct model_task *task)
{
    for (int i = 0; i < task->parent_count; i++)
        if (is_open(&model.tasks[task->parents[i].task]))
            return true;
    for (const struct model_task *earlier = model.tasks; earlier < task; earlier++)
        if (task->sequence != NONE && earlier->sequence == task->sequence && is_open(earlier))
            return true;
    return false;
}

/* One pass is enough, since a task waits only for earlier ones. */
static void apply_rules(void)
{
    static const enum standing once_free[] = { SUCCEEDED, FAILED, ASLEEP, UNKNOWN };

    for (struct model_task *task = model.tasks; task < model.tasks + model.count; task++)
        if (task->standing == BLOCKED)
            task->standing = can_never_run(task) ? SKIPPED
                             : must_wait(task)   ? BLOCKED
                                                 : once_free[task->sort];
}

/* The latest task that names any try of this one in that way, or NULL. */
static const struct model_task *dependent_of(const struct model_task *task,
                                             bool (*fits)(const struct model_task *, enum condition))
{
    for (const struct model_task *other = model.tasks + model.count - 1; other >= model.tasks; other--)
        for (int i = 0; i < other->parent_count; i++)
            if (model.tasks[other->parents[i].task].first_try == task->first_try &&
                fits(other, other->parents[i].condition))
                return other;
    return NULL;
}

static bool compensates(const struct model_task *task, enum condition condition)
{
    return condition == IF_FAILED && task->standing != SKIPPED;
}

static bool will_compensate(const struct model_task *task, enum condition condition)
{
    return condition == IF_FAILED && task->standing == BLOCKED;
}

static bool needs_it(const struct model_task *task, enum condition condition)
{
    (void)condition;
    return is_open(task);
}

/* ---- the moves */

/* One of the latest, or NULL if that is gone. */
static struct model_task *some_task(void)
{
    struct model_task *task =
        model.count ? &model.tasks[model.count - 1 - dice(model.count < 20 ? model.count : 20)] : NULL;

    return task == NULL || task->deleted ? NULL : task;
}

static const char *new_draft(void)
{
    static const char *const conditions[] = { "succeeded", "failed", "finished" }, *const sorts[] = {
        SUCCEEDS, FAILS, SUCCEEDS ", 'delay': '1h'",
        "'kind': 'deliver', 'to': 'blind', 'order_id': 'o', 'payload': {'order_id': 'o', 'stub_fault': "
        "'drop_after_commit'}"
    };
    struct model_task task = { text("t%d", model.count),
                               (enum sort)dice(SORTS),
                               BLOCKED,
                               dice(2) ? dice(SEQUENCES) : NONE,
                               model.count,
                               NONE,
                               .deleted = false };
    const char *after = "";

    for (int wanted = dice(MOST_PARENTS + 1); wanted > 0; wanted--) {
        const struct model_task *parent = some_task();
        enum condition condition = dice(2) ? IF_FINISHED : (enum condition)dice(CONDITIONS);

        if (parent == NULL || contains(after, text("'%s'", parent->id)))
            continue;
        task.parents[task.parent_count].task = latest_try((int)(parent - model.tasks));
        task.parents[task.parent_count++].condition = condition;
        after = text("%s%s'%s': '%s'", after, *after ? ", " : "", parent->id, conditions[condition]);
    }
    model.tasks[model.count++] = task;
    return text("{'id': '%s', %s, 'after': {%s}, 'sequence': %s, 'priority': %d}", task.id, sorts[task.sort],
                after, task.sequence == NONE ? "null" : text("'s%d'", task.sequence), dice(3));
}

static void submit_some(void)
{
    const char *drafts = "";
    int way = dice(3), count = 1 + dice(3);

    if (way == 0) {
        accept_task(model.daemon, "%s", new_draft());
    } else if (way == 1) {
        while (count-- > 0)
            drafts = text("%s%s\n", drafts, new_draft());
        assert_status(post(model.daemon, "/batch?atomic=true", drafts), 200);
    } else {
        sql(model.daemon->database, "BEGIN");
        while (count-- > 0)
            submit_by_sql(model.daemon->database, "%s", new_draft());
        sql(model.daemon->database, "COMMIT");
    }
}

static void end_one(struct model_task *task)
{
    bool confirms = dice(2);

    if (task->standing == UNKNOWN) {
        assert_status(resolve(model.daemon, task->id,
                              confirms ? "{'action': 'confirm'}" : "{'action': 'reject', 'force': true}"),
                      200);
        task->standing = confirms ? SUCCEEDED : FAILED;
    } else {
        assert_at(cancel(model.daemon, task->id), "/state", "Cancelled");
        task->standing = CANCELLED;
    }
}

static void end_the_oldest(void)
{
    for (struct model_task *task = model.tasks; task < model.tasks + model.count; task++) {
        if (is_open(task)) {
            end_one(task);
            return;
        }
    }
}

static void retry_one(struct model_task *task)
{
    struct model_task retry = *task;
    const char *path = text("/tasks/%s/retry", task->id);
    bool has_parents = true;

    retry.id = text("%s~retry", task->id);
    retry.standing = BLOCKED;
    retry.sort = task->sort == SLEEPING ? SUCCEEDING : task->sort;
    for (int i = 0; i < retry.parent_count; i++) {
        retry.parents[i].task = latest_try(retry.parents[i].task);
        has_parents &= !model.tasks[retry.parents[i].task].deleted;
    }
    if (!has_parents || can_never_run(&retry)) {
        assert_problem(post(model.daemon, path, ""), 409, "not_retryable");
        return;
    }
    if (dependent_of(task, compensates) != NULL)
        assert_problem(post(model.daemon, path, ""), 409, "unsafe");
    if (dependent_of(task, will_compensate) != NULL)
        return;
    assert_status(post(model.daemon, path, dependent_of(task, compensates) ? "{'force': true}" : ""), 202);
    task->retry = model.count;
    model.tasks[model.count++] = retry;
}

static void prune(void)
{
    sql(model.daemon->database, "SELECT taskwell.prune(0, %d)", 1 + dice(10));

    const char *left = sql(model.daemon->database,
                           "SELECT ' ' || coalesce(string_agg(id, ' '), '') || ' ' FROM taskwell.task");
    for (struct model_task *task = model.tasks; task < model.tasks + model.count; task++) {
        task->deleted = !contains(left, text(" %s ", task->id));
        cr_assert(!task->deleted || (!is_open(task) && dependent_of(task, needs_it) == NULL),
                  "%s was deleted", task->id);
    }
}

static void move(void)
{
    struct model_task *task = some_task();
    int lot = dice(20);

    if (lot < 6 || task == NULL)
        submit_some();
    else if (lot < 7)
        prune();
    else if (lot < 13)
        end_the_oldest();
    else if (is_open(task))
        end_one(task);
    else if (task->standing != SUCCEEDED && task->retry == NONE)
        retry_one(task);
}

/* ---- the comparison */

static const char *difference(void)
{
    static const char *const names[] = { "blocked", "Queued",    "Unknown", "Succeeded",
                                         "Failed",  "Cancelled", "skipped" };
    const char *stored =
        sql(model.daemon->database, "SELECT ' ' || coalesce(string_agg(id || '=' || CASE WHEN reason IN "
                                    "('blocked', 'skipped') THEN reason"
                                    "  WHEN state = 'Unknown' AND next_run_at IS NOT NULL THEN 'asking'"
                                    "  WHEN state = 'Queued' AND next_run_at < now() + interval '1 minute' "
                                    "THEN 'due' ELSE state END, ' '), '') || ' '"
                                    "  FROM taskwell.tasks WHERE NOT EXISTS (SELECT FROM taskwell.review)");

    for (const struct model_task *task = model.tasks; task < model.tasks + model.count; task++) {
        char expected[200];

        snprintf(expected, sizeof expected, " %s=%s ", task->id, names[task->standing]);
        if (!task->deleted && !contains(stored, expected))
            return text("no%sin%s", expected, stored);
    }
    return NULL;
}

static int number_from(const char *variable, int usual)
{
    return getenv(variable) ? (int)strtol(getenv(variable), NULL, 10) : usual;
}

STORY(flow_model, every_task_ends_as_the_rules_say)
{
    struct stub *stub = stub_start();
    int seed = number_from("FLOW_SEED", 1), moves = number_from("FLOW_MOVES", 200);
    const char *wrong;

    cr_assert_leq(3 * moves, MOST_TASKS);
    model.daemon =
        daemon_start("workers = 2\n[supplier.blind]\nurl = %s/orders\n" ONE_ROUND UNHURRIED, stub->url);
    model.seed = (unsigned)seed;
    for (int made = 0; made < moves || rows_where(model.daemon->database, "finished_at IS NULL") > 0;
         made++) {
        if (made < moves)
            move();
        else
            end_the_oldest();
        apply_rules();
        for (struct polling polling = polling_begin(PATIENCE); (wrong = difference()) != NULL;)
            cr_assert(polling_pause(&polling), "seed %d, move %d: %.3000s", seed, made, wrong);

        /* A supplier that keeps failing would be called only every few seconds. */
        if (made % 2 == 0)
            assert_at(http(model.daemon, .path = "/tasks", .headers = "Prefer: wait=20",
                           .body = quoted(text("{'id': 'well%d', " ORDER_FOR("blind") "}", made))),
                      "/state", "Succeeded");
    }
    await_no_leftovers(model.daemon->database);
}

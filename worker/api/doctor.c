/* api/doctor.c - gathers what needs attention: from the open tasks, this daemon's settings, and the store. */
#include <stdlib.h>
#include <string.h>

#include "api/findings.h"
#include "api/health.h"
#include "api/routes.h"
#include "api/tally.h"
#include "base/memory.h"
#include "run/document.h"
#include "run/requests.h"

struct visit {
    struct exchange *exchange;
    const char *tenant; /* NULL for all */
    struct findings findings;
};

static void end_visit(struct visit *visit, const struct problem *problem)
{
    if (problem != NULL) {
        exchange_refuse(visit->exchange, problem);
    } else {
        findings_write(exchange_body(visit->exchange), &visit->findings);
        exchange_reply_json(visit->exchange, 200);
    }
    findings_free(&visit->findings);
    free(visit);
}

static void on_stored_findings(void *arg, const struct problem *problem, const char *text)
{
    struct visit *visit = arg;

    if (problem == NULL)
        findings_add_stored(&visit->findings, span_of(text));
    end_visit(visit, problem);
}

static int compare_lanes(const void *left, const void *right)
{
    const struct tally *one = left, *other = right;
    int order = strcmp(one->tenant, other->tenant);

    order = order ? order : strcmp(one->kind, other->kind);
    return order ? order : strcmp(one->target, other->target);
}

static void examine_lanes(struct visit *visit, const struct tally *tallies, size_t count)
{
    const struct catalog *catalog = &visit->exchange->api->setup.settings->catalog;
    struct tally *sorted = memory_new(count + 1, sizeof *sorted);
    int64_t in_doubt = 0, unserved = 0;

    for (size_t i = 0; i < count; i++)
        sorted[i] = tallies[i];
    qsort(sorted, count, sizeof *sorted, compare_lanes);
    for (const struct tally *tally = sorted; tally < sorted + count; tally++) {
        const char *subject = *tally->target ? tally->target : tally->kind;

        in_doubt += tally_needs_person(tally, catalog);
        unserved += tally_is_configured(tally, catalog) ? 0 : tally->count;
        if (tally + 1 < sorted + count && compare_lanes(tally, tally + 1) == 0)
            continue;
        if (in_doubt > 0)
            findings_add(&visit->findings, FINDING_NEEDS_PERSON, tally->tenant, subject, in_doubt);
        if (unserved > 0)
            findings_add(&visit->findings, FINDING_NOT_CONFIGURED, tally->tenant, subject, unserved);
        in_doubt = unserved = 0;
    }
    free(sorted);
}

static void examine_target(struct visit *visit, const struct target *target, int64_t open)
{
    const struct api_setup *setup = &visit->exchange->api->setup;

    if (*target->name == '\0' ||
        (visit->tenant != NULL &&
         !lane_table_find(runner_lanes(setup->runner), visit->tenant, target->kind->name, target->name)))
        return;
    if (target_is_paused(target))
        findings_add(&visit->findings, target->supplier ? FINDING_SUPPLIER_PAUSED : FINDING_COMMAND_PAUSED,
                     NULL, target->name, open);
    else if (target->supplier != NULL && open > 0 && health_is_ailing(target, setup->segment))
        findings_add(&visit->findings, FINDING_SUPPLIER_AILING, NULL, target->name, open);
}

static void examine_targets(struct visit *visit, const struct tally *tallies, size_t tally_count)
{
    struct lane_table *lanes = runner_lanes(visit->exchange->api->setup.runner);
    size_t count;
    const struct target *targets = lane_table_targets(lanes, &count);
    int64_t *open = memory_new(count, sizeof *open);

    for (const struct tally *tally = tallies; tally < tallies + tally_count; tally++) {
        const struct target *target = lane_table_target(lanes, tally->kind, tally->target);

        if (target != NULL)
            open[target - targets] += tally->count;
    }
    for (size_t i = 0; i < count; i++)
        examine_target(visit, &targets[i], open[i]);
    free(open);
}

static void on_counted(void *arg, const struct problem *problem, const struct tally *tallies, size_t count)
{
    struct visit *visit = arg;
    const struct api *api = visit->exchange->api;

    if (problem != NULL) {
        end_visit(visit, problem);
        return;
    }
    if (api->counters->disk_is_full)
        findings_add(&visit->findings, FINDING_DISK_FULL, NULL, NULL, 0);
    else if (!api->stopping && !runner_is_ready(api->setup.runner))
        findings_add(&visit->findings, FINDING_COMMITS_FAILING, NULL, NULL, 0);
    examine_lanes(visit, tallies, count);
    examine_targets(visit, tallies, count);
    _Static_assert(FINDINGS_OF_A_CODE == 20, "as in the statement");
    run_document(api->intake, "SELECT taskwell.findings($1, 20)", visit->tenant, NULL, on_stored_findings,
                 visit);
}

void handle_doctor(struct exchange *exchange, const struct arguments *arguments)
{
    struct visit *visit = memory_new(1, sizeof *visit);

    visit->exchange = exchange;
    visit->tenant = exchange_widest_scope(exchange, &arguments->query);
    run_summary(exchange->api->intake, visit->tenant, on_counted, visit);
}

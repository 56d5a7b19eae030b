#include "api/findings.h"

#include <stdlib.h>

/* In a detail, @ stands for the subject and # for the amount. */
static const struct {
    const char *code, *detail, *hint;
} words[FINDING_CODES] = {
    [FINDING_DISK_FULL] = { "disk_full", "The database's disk is full, so new tasks are refused.",
                            "Make room there. taskwell goes on by itself." },
    [FINDING_STANDBY_MISSING] = { "standby_missing",
                                  "The database waits for a synchronous standby that is not there. Nothing "
                                  "can commit.",
                                  "Bring the standby back, or empty synchronous_standby_names." },
    [FINDING_COMMITS_FAILING] = { "commits_failing",
                                  "The database can be read, but this daemon's commits do not go through.",
                                  "The daemon's log says why. taskwell goes on by itself once that is "
                                  "mended." },
    [FINDING_NEEDS_PERSON] = { "needs_person", "Tasks for \"@\" that are in doubt and need a person: #.",
                               "`taskwell list --needs-person` shows them, and `taskwell resolve` settles "
                               "them." },
    [FINDING_NOT_CONFIGURED] = { "not_configured",
                                 "Tasks for \"@\" that wait for settings which this daemon lacks: #.",
                                 "Put back the tenant, supplier, command or permission and reload, or cancel "
                                 "them. `taskwell summary` has more." },
    [FINDING_SUPPLIER_AILING] = { "supplier_ailing",
                                  "Calls to the supplier \"@\" fail or time out, so taskwell calls it less "
                                  "often. Open tasks: #.",
                                  "`taskwell list --to NAME` finds its tasks, and `taskwell get` shows its "
                                  "replies." },
    [FINDING_NO_WORKER] = { "no_worker",
                            "The queue \"@\" has no worker: none has asked in the last five minutes. Queued "
                            "jobs: #.",
                            "Start a worker, or check the queue's name. `taskwell queues` lists them." },
    [FINDING_SEQUENCE_BLOCKED] = { "sequence_blocked",
                                   "The sequence \"@\" waits for a task in doubt, or has held one back for "
                                   "ten minutes. Waiting tasks: #.",
                                   "`taskwell sequences` names the task that they wait for." },
    [FINDING_ENDPOINT_DISABLED] = { "endpoint_disabled",
                                    "The endpoint \"@\" is disabled, and gets no events.",
                                    "Once its receiver works, run `taskwell endpoint resume` and `taskwell "
                                    "endpoint replay`." },
    [FINDING_SUPPLIER_PAUSED] = { "supplier_paused", "The supplier \"@\" is paused. Open tasks: #.",
                                  "`taskwell resume NAME` ends the pause." },
    [FINDING_COMMAND_PAUSED] = { "command_paused", "The command \"@\" is paused. Open tasks: #.",
                                 "`taskwell resume --command NAME` ends the pause." },
    [FINDING_QUEUE_PAUSED] = { "queue_paused", "The queue \"@\" is paused. Queued jobs: #.",
                               "`taskwell queue resume NAME` ends the pause." },
    [FINDING_OLD_SNAPSHOT] = { "old_snapshot",
                               "In the database, @ keeps a snapshot that is # transactions old. Dead rows "
                               "pile up, and slow the queue.",
                               "End that transaction, or drop that slot. A backup that is under way will end "
                               "by itself." },
    [FINDING_ASYNCHRONOUS_STANDBY] = { "asynchronous_standby",
                                       "The standby \"@\" is asynchronous. A failover to it can lose "
                                       "accepted tasks, and puts open orders in doubt.",
                                       "Name it in synchronous_standby_names, if you mean to fail over to "
                                       "it." },
    [FINDING_NO_FSYNC] = { "no_fsync",
                           "The database runs without fsync, so a power cut can lose accepted tasks.",
                           "That is right for --ephemeral. Otherwise set fsync = on." },
};

static char *detail_of(enum finding_code code, const char *subject, int64_t amount)
{
    struct buffer detail = { 0 };

    for (const char *at = words[code].detail; *at != '\0'; at++) {
        if (*at == '@')
            buffer_add_string(&detail, subject ? subject : "");
        else if (*at == '#')
            buffer_add_integer(&detail, amount);
        else
            buffer_add_char(&detail, *at);
    }
    return buffer_take(&detail);
}

void findings_add(struct findings *findings, enum finding_code code, const char *tenant, const char *subject,
                  int64_t amount)
{
    struct buffer *out = &findings->written[code];

    if (findings->counts[code]++ >= FINDINGS_OF_A_CODE) {
        findings->left_out++;
        return;
    }

    char *detail = detail_of(code, subject, amount);
    buffer_add_string(out, out->size > 0 ? ",{" : "{");
    json_put_text(out, "code", words[code].code);
    json_put_text(out, "tenant", tenant);
    json_put_text(out, "subject", subject);
    json_put_integer(out, "count", amount);
    json_put_text(out, "detail", detail);
    json_put_text(out, "hint", words[code].hint);
    buffer_add_char(out, '}');
    free(detail);
}

static void add_row(struct findings *findings, enum finding_code code, const struct json *row)
{
    char *tenant = json_text(json_member(row, "tenant")), *subject = json_text(json_member(row, "subject"));
    int64_t amount = 0, rank = 0, total = 0;

    json_integer(json_member(row, "amount"), &amount);
    findings_add(findings, code, tenant, subject, amount);
    if (json_integer(json_member(row, "rank"), &rank) && rank == FINDINGS_OF_A_CODE &&
        json_integer(json_member(row, "total"), &total))
        findings->left_out += total - rank;
    free(subject);
    free(tenant);
}

void findings_add_stored(struct findings *findings, struct span json)
{
    struct problem problem;
    struct json *rows = json_parse(json, 2, &problem);

    JSON_EACH (row, rows)
        for (enum finding_code code = 0; code < FINDING_CODES; code++)
            if (json_is_text(json_member(row, "code"), words[code].code))
                add_row(findings, code, row);
    free(rows);
}

void findings_write(struct buffer *out, const struct findings *findings)
{
    const char *between = "";

    buffer_add_string(out, "{\"findings\":[");
    for (enum finding_code code = 0; code < FINDING_CODES; code++) {
        if (findings->counts[code] > 0) {
            buffer_printf(out, "%s%s", between, findings->written[code].bytes);
            between = ",";
        }
    }
    buffer_add_char(out, ']');
    json_put_integer(out, "left_out", findings->left_out);
    buffer_add_char(out, '}');
}

void findings_free(struct findings *findings)
{
    for (enum finding_code code = 0; code < FINDING_CODES; code++)
        buffer_free(&findings->written[code]);
}

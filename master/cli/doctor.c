/* master/cli/doctor.c - prints what the daemon says needs attention. */
#include <inttypes.h>

#include "master/cli/commands.h"
#include "master/cli/show.h"

static void show_finding(const struct json *finding, const struct json *next)
{
    const struct json *tenant = json_member(finding, "tenant"), *code = json_member(finding, "code"),
                      *next_code = json_member(next, "code");
    struct buffer line = { 0 }, own = { 0 };

    show_add(&line, json_member(finding, "detail"), AS_TEXT);
    if (tenant != NULL && !json_is_text(tenant, "default")) {
        buffer_add_string(&line, " Tenant: ");
        show_add(&line, tenant, AS_TEXT);
    }
    show_line("%s", buffer_span(&line).at);
    show_add(&own, code, AS_TEXT);
    if (!json_is_text(next_code, buffer_span(&own).at))
        show_sentence("    ", json_member(finding, "hint"), "");
    buffer_free(&own);
    buffer_free(&line);
}

enum verdict cli_doctor(struct remote *remote, const struct cli_options *options)
{
    struct errand errand = { 0 };

    buffer_add_string(&errand.path, "/doctor");
    remote_run(remote, &errand);

    const struct json *findings = json_member(errand.reply, "findings");
    int64_t left_out = show_number(json_member(errand.reply, "left_out"));
    enum verdict verdict = errand.reply == NULL   ? report_problem(&errand.problem)
                           : json_first(findings) ? VERDICT_REFUSED
                                                  : VERDICT_DONE;
    JSON_EACH (finding, findings) {
        if (options->value[FLAG_JSON])
            show_json(finding->raw);
        else
            show_finding(finding, json_next(findings, finding));
    }
    if (left_out > 0)
        report("%" PRId64 " more of these sorts are not shown", left_out);
    if (verdict == VERDICT_DONE && !options->value[FLAG_JSON])
        puts("Nothing needs attention.");
    errand_free(&errand);
    return verdict;
}

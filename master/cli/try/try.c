/* master/cli/try/try.c - places one order without a daemon, to see whether a supplier's settings fit. */
#include <ctype.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "master/cli/commands.h"
#include "master/cli/show.h"
#include "master/cli/submit.h"
#include "master/cli/try/fit.h"
#include "master/cli/try/transcript.h"
#include "settings/settings.h"
#include "task/delivery/digest.h"
#include "task/delivery/filling.h"
#include "task/kind.h"

/* No tenant can have this name, so no task of a daemon has the key. */
#define TENANT "~try"

/* A look-up may lag behind a send, and an order may take a moment to finish. */
#define PAUSE_BETWEEN_QUERIES SECOND
enum { MOST_QUERIES = 3 };

enum { MADE_UP_DIGITS = 8, LONG_NAME = 12 };

/* Its id follows from the order id, so the same command line gives the same key. */
static struct task *task_of(const struct cli_options *options, const struct catalog *catalog,
                            struct problem *problem)
{
    struct cli_options fields = *options;
    const char *order_id = options->value[FLAG_ORDER_ID];
    struct buffer draft = { 0 };
    struct task *task = NULL;
    char id[KEY_DIGITS + 1];

    fields.value[FLAG_TO] = options->words[0];
    fields.word_count = 0;
    digest_text(id, span_of(order_id ? order_id : ""));
    if (submit_write_draft(&draft, &fields, id, problem))
        task = task_new(TENANT, buffer_span(&draft), DRAFT_NEW, id, problem, NULL);
    buffer_free(&draft);
    if (task == NULL ||
        (kind_deliver.check(catalog, task, problem) && kind_deliver.check_new(catalog, task, problem)))
        return task;
    task_free(task);
    return NULL;
}

/* A name that no order has, to free. It keeps the shape of a number or a UUID, which a supplier may check. */
static char *made_up_like(const char *name)
{
    if (name == NULL)
        return NULL;

    size_t size = strlen(name), tail = 0;
    char digest[KEY_DIGITS + 1];
    struct buffer made_up = { 0 };

    while (size >= LONG_NAME && tail < MADE_UP_DIGITS && isalnum((unsigned char)name[size - tail - 1]))
        tail++;
    buffer_add(&made_up, name, size - tail);
    digest_text(digest, span_of(name));
    for (size_t i = 0; i < MADE_UP_DIGITS; i++)
        buffer_add_char(&made_up, (char)('0' + hex_byte(digest + 2 * i) % 10));
    return buffer_take(&made_up);
}

/* The same task for another order, under another key. */
static struct task *decoy_of(const struct task *task)
{
    struct task *decoy = task_copy(task);
    char key[KEY_DIGITS + 1];

    digest_next_key(key, task);
    decoy->key = string_copy(key);
    free(decoy->draft.order_id);
    decoy->draft.order_id = made_up_like(task->draft.order_id);
    return decoy;
}

struct trial {
    const struct supplier *supplier;
    const struct task *task;
    struct task *decoy;
    struct channel *channel;
    struct evidence evidence;
};

static struct roundtrip call(const struct trial *trial, const char *heading, const struct task *task,
                             enum call_type type, const char *reference)
{
    struct roundtrip roundtrip = { .supplier = trial->supplier, .task = task, .call = type };

    putchar('\n');
    show_line("%s", heading);
    if (roundtrip_prepare(&roundtrip, trial->channel, reference)) {
        transcript_request(&roundtrip);
        roundtrip_perform(&roundtrip, trial->channel);
        transcript_reply(&roundtrip);
    } else {
        show_line("  There is no access token, so the request was not sent.");
    }
    return roundtrip;
}

static bool is_worth_asking_again(const struct evidence *evidence)
{
    enum finding finding = evidence->query.reading.finding;

    return fit_shows_order(&evidence->send) && (finding == FINDING_ABSENT || finding == FINDING_IN_PROGRESS);
}

static void query_order(struct trial *trial)
{
    struct evidence *evidence = &trial->evidence;
    const char *reference = evidence->send.reading.reference;

    evidence->query = call(trial, "Query for that order", trial->task, CALL_QUERY, reference);
    for (int count = 1; count < MOST_QUERIES && is_worth_asking_again(evidence); count++) {
        if (evidence->query.reading.finding == FINDING_ABSENT)
            evidence->absent_after = evidence->query.began - evidence->send.ended;
        channel_hold(trial->channel, evidence->query.ended + PAUSE_BETWEEN_QUERIES);
        roundtrip_free(&evidence->query);
        evidence->query = call(trial, "Query for it again", trial->task, CALL_QUERY, reference);
    }
}

static void query_decoy(struct trial *trial)
{
    char *reference = made_up_like(trial->evidence.send.reading.reference);

    trial->decoy = decoy_of(trial->task);
    trial->evidence.decoy =
        call(trial, "Query for an order that does not exist", trial->decoy, CALL_QUERY, reference);
    free(reference);
}

static void gather_evidence(struct trial *trial, bool twice)
{
    struct evidence *evidence = &trial->evidence;

    evidence->send = call(trial, "Send", trial->task, CALL_SEND, NULL);
    if (evidence->send.seen.sent &&
        query_can_name(trial->supplier, trial->task->draft.order_id, evidence->send.reading.reference)) {
        query_order(trial);
        query_decoy(trial);
    }

    /* After a reply that was not understood, a second send could only add an order and show nothing. */
    if (twice && fit_shows_order(&evidence->send))
        evidence->resend = call(trial, "Send again, under the same key", trial->task, CALL_SEND, NULL);
}

static void announce(const struct supplier *supplier, bool twice)
{
    bool webhook = supplier->contract == CONTRACT_WEBHOOK;

    show_line("This %s \"%s\".%s", webhook ? "sends a real webhook to" : "places a real order with",
              supplier->name,
              !twice    ? ""
              : webhook ? " It is sent twice."
                        : " It is sent twice, which makes two if the supplier keeps duplicates.");
}

static bool some_tenant_may_use(const struct catalog *catalog, const struct supplier *supplier)
{
    for (size_t i = 0; i < catalog->tenant_count; i++)
        if (catalog_supplier_for(catalog, catalog->tenants[i].name, supplier->name) != NULL)
            return true;
    return false;
}

static enum verdict conclude(const struct trial *trial, const struct catalog *catalog)
{
    struct fit fit = fit_of(&trial->evidence);
    bool fits = fit.faults.count == 0;

    putchar('\n');
    if (!some_tenant_may_use(catalog, trial->supplier))
        show_line("Note: A daemon takes no task for this supplier until a [tenant] section lists it.");
    for (size_t i = 0; i < fit.notes.count; i++)
        show_line("Note: %s", fit.notes.items[i]);
    for (size_t i = 0; i < fit.faults.count; i++)
        show_line("Problem: %s", fit.faults.items[i]);
    show_line(fits ? "The settings of \"%s\" fit." : "The settings of \"%s\" were not shown to fit.",
              trial->supplier->name);
    fit_free(&fit);
    return fits ? VERDICT_DONE : VERDICT_REFUSED;
}

static enum verdict try_supplier(const struct cli_options *options, const struct catalog *catalog,
                                 const struct supplier *supplier)
{
    struct problem problem;
    struct task *task = task_of(options, catalog, &problem);
    bool twice = options->value[FLAG_TWICE] != NULL;

    if (task == NULL)
        return report_usage(problem.hint, "%s", problem.detail);

    struct trial trial = { .supplier = supplier, .task = task, .channel = channel_new(supplier) };

    signal(SIGPIPE, SIG_IGN);
    setvbuf(stdout, NULL, _IOLBF, 0); /* so that a request is shown before it is sent */
    announce(supplier, twice);
    gather_evidence(&trial, twice);

    enum verdict verdict = conclude(&trial, catalog);
    roundtrip_free(&trial.evidence.send);
    roundtrip_free(&trial.evidence.query);
    roundtrip_free(&trial.evidence.decoy);
    roundtrip_free(&trial.evidence.resend);
    channel_free(trial.channel);
    task_free(trial.decoy);
    task_free(task);
    return verdict;
}

static struct settings *load_settings(const char *file, struct problem *problem)
{
    char *flag = file != NULL ? string_format("--config=%s", file) : NULL;
    struct settings *settings = settings_load(flag != NULL, &flag, problem);

    free(flag);
    return settings;
}

enum verdict cli_try(struct remote *remote, const struct cli_options *options)
{
    struct problem problem;

    (void)remote;
    if (options->word_count != 1)
        return report_usage("See `taskwell try --help`.", "try takes the name of one supplier");

    struct settings *settings = load_settings(options->value[FLAG_CONFIG], &problem);
    if (settings == NULL)
        return report_problem(&problem);

    const struct supplier *supplier = catalog_supplier(&settings->catalog, options->words[0]);
    enum verdict verdict =
        supplier != NULL ? try_supplier(options, &settings->catalog, supplier)
                         : report_usage("It needs a [supplier.NAME] section in the file that --config names.",
                                        "supplier \"%s\" is not in %s", options->words[0],
                                        settings->file ? settings->file : "the settings");
    settings_free(settings);
    return verdict;
}

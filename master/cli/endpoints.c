/* master/cli/endpoints.c - the actions of `taskwell endpoint`. */
#include <stdlib.h>

#include "master/cli/await.h"
#include "master/cli/commands.h"
#include "master/cli/fields.h"
#include "master/cli/show.h"
#include "master/cli/task_view.h"

#define ENDPOINT_FLAGS FLAGS_BETWEEN(OWNER, SECRET)
#define ROTATE_FLAGS FLAG(SECRET), FLAG(SECRET_OVERLAP)
#define REPLAY_FLAGS FLAGS_BETWEEN(REPLAY_SINCE, REPLAY_ALL)
#define TEST_FLAGS FLAG(TYPE), FLAG(PAYLOAD)

/* Longer than one call to an endpoint may take. */
#define TEST_PATIENCE (30 * SECOND)

static void add_health_cell(struct table *table, const struct json *endpoint)
{
    const struct json *since = show_first(endpoint, "/failing_since");
    struct buffer text = { 0 };

    if (json_is_text(json_member(endpoint, "disabled_reason"), "gone")) {
        buffer_add_string(&text, "it answered 410 Gone");
    } else if (since != NULL) {
        buffer_add_string(&text, "failing since ");
        show_add(&text, since, AS_TIME);
        buffer_add_string(&text, ", ");
        show_add(&text, json_pointer(endpoint, "/last_failure/reason"), AS_TEXT);
    } else {
        buffer_add_string(&text, "good");
    }
    table_take(table, &text);
}

static void show_endpoint(const struct json *endpoint)
{
    static const struct fact facts[] = {
        { "name", "/name", AS_TEXT },
        { "url", "/url", AS_TEXT },
        { "account", "/account", AS_TEXT },
        { "events", "/events", AS_LIST },
        { "headers", "/header_names", AS_LIST },
        { "rate", "/rate", AS_TEXT },
        { "max concurrent", "/max_concurrent", AS_TEXT },
        { "retries", "/retry_schedule", AS_LIST },
        { "disable after", "/disable_after", AS_TEXT },
        { "secret", "/secret", AS_TEXT },
        { "state", "/state", AS_TEXT },
        { "disabled", "/disabled_at", AS_MOMENT },
        { "last failure", "/last_failure/at", AS_MOMENT },
        { 0 },
    };
    struct table table = { .columns = 2 };

    show_facts(&table, endpoint, facts);
    table_add(&table, "health");
    add_health_cell(&table, endpoint);
    table_print(&table);
}

static void add_endpoint_row(struct table *table, const struct json *endpoint)
{
    show_cell(table, endpoint, "/name");
    show_cell(table, endpoint, "/account");
    show_cell(table, endpoint, "/state");
    add_health_cell(table, endpoint);
    show_cell(table, endpoint, "/url");
}

static enum verdict list_endpoints(struct remote *remote, const struct cli_options *options)
{
    return ask_for_list(remote, options,
                        (struct list_view){ "endpoints", "No endpoint matches.",
                                            table_headed((const char *const[]){ "NAME", "ACCOUNT", "STATE",
                                                                                "HEALTH", "URL", NULL }),
                                            add_endpoint_row });
}

static enum verdict read_part(struct remote *remote, const struct cli_options *options, const char *suffix,
                              show_fn *show)
{
    struct errand errand = { 0 };

    errand_about_one_of(&errand, "endpoints", options->words[0], suffix);
    return ask_and_show(remote, options, &errand, show);
}

/* Its body has these flags' fields, and one more member unless `value` is NULL. */
struct request {
    const char *method, *suffix;
    bool once;
    const char *member, *value;
    const struct flag_range *fields;
    show_fn *show;
};

/* Fills in a zeroed errand, which borrows the body. */
static bool prepare(const struct cli_options *options, const struct request *request, struct buffer *body,
                    struct errand *errand)
{
    buffer_add_char(body, '{');
    json_put_text(body, request->member, request->value);

    bool valid = fields_put(body, options, request->fields, &errand->problem);
    buffer_add_char(body, '}');
    errand->method = request->method;
    errand->once = request->once;
    errand->body = buffer_span(body);
    errand_about_one_of(errand, "endpoints", options->words[0], request->suffix);
    return valid;
}

static enum verdict change(struct remote *remote, const struct cli_options *options, struct request request)
{
    struct buffer body = { 0 };
    struct errand errand = { 0 };
    enum verdict verdict = prepare(options, &request, &body, &errand)
                               ? ask_and_show(remote, options, &errand, request.show)
                               : report_problem(&errand.problem);

    errand_free(&errand);
    buffer_free(&body);
    return verdict;
}

static enum verdict put_endpoint(struct remote *remote, const struct cli_options *options)
{
    if (options->word_count != 2)
        return report_usage(NULL, "endpoint put needs a name and a URL");
    return change(remote, options,
                  (struct request){ "PUT", "", .member = "url", .value = options->words[1],
                                    .fields = FLAGS(ENDPOINT_FLAGS), .show = show_endpoint });
}

static enum verdict get_endpoint(struct remote *remote, const struct cli_options *options)
{
    return read_part(remote, options, "", show_endpoint);
}

static void show_secret(const struct json *reply)
{
    show_sentence("", json_member(reply, "secret"), "");
}

static enum verdict get_secret(struct remote *remote, const struct cli_options *options)
{
    return read_part(remote, options, "/secret", show_secret);
}

/* A second rotation would end the overlap of the secret that the customer has. */
static enum verdict rotate_secret(struct remote *remote, const struct cli_options *options)
{
    return change(
        remote, options,
        (struct request){
            .suffix = "/rotate", .once = true, .fields = FLAGS(ROTATE_FLAGS), .show = show_secret });
}

static enum verdict pause_endpoint(struct remote *remote, const struct cli_options *options)
{
    return ask_to(remote, options, "endpoints", "/pause", show_endpoint);
}

static enum verdict resume_endpoint(struct remote *remote, const struct cli_options *options)
{
    return ask_to(remote, options, "endpoints", "/resume", show_endpoint);
}

static void show_deleted(const struct json *reply)
{
    show_sentence("The endpoint is deleted. Waiting deliveries that were cancelled: ",
                  json_member(reply, "cancelled"), ".");
}

static enum verdict delete_endpoint(struct remote *remote, const struct cli_options *options)
{
    return ask_to_delete(remote, options, "endpoints", show_deleted);
}

static enum verdict list_deliveries(struct remote *remote, const struct cli_options *options)
{
    struct cli_options filter = *options;

    filter.value[FLAG_IF_ENDPOINT] = options->words[0];
    return ask_for_list(remote, &filter, view_of_deliveries());
}

/* Fills in a zeroed errand with the task that the request makes, as it is at its end or at the deadline. */
static void run_task(struct remote *remote, const struct cli_options *options, const struct request *request,
                     usec deadline, struct errand *errand)
{
    struct buffer body = { 0 };

    if (prepare(options, request, &body, errand))
        remote_run(remote, errand);
    if (errand->reply != NULL) {
        errand_free(errand);
        await_task(remote, request->value, deadline, errand);
    } else if (errand->doubtful) {
        report("it may have begun, as the task \"%s\"", request->value);
    }
    buffer_free(&body);
}

/* Frees the errand. */
static enum verdict show_end(const struct cli_options *options, struct errand *errand, show_fn *show)
{
    enum verdict verdict = errand->reply ? await_verdict(errand->reply) : report_problem(&errand->problem);

    if (errand->reply != NULL && options->value[FLAG_JSON])
        show_json(errand->reply->raw);
    else if (errand->reply != NULL)
        show(errand->reply);
    errand_free(errand);
    return verdict;
}

static void show_replay(const struct json *task)
{
    if (!json_is_text(json_member(task, "state"), "Succeeded")) {
        view_task(task);
        return;
    }
    show_sentence("Events that are being sent again: ", json_member(task, "result"), ".");
    puts("`taskwell endpoint deliveries` shows how they fare.");
}

static enum verdict replay(struct remote *remote, const struct cli_options *options)
{
    if (options->value[FLAG_REPLAY_SINCE] == NULL)
        return report_usage("For example: --since 2d", "endpoint replay needs --since");

    char *id = options->value[FLAG_ID] ? string_copy(options->value[FLAG_ID]) : fields_new_id();
    struct request request = {
        .suffix = "/replay", .member = "id", .value = id, .fields = FLAGS(REPLAY_FLAGS)
    };
    struct errand errand = { 0 };

    run_task(remote, options, &request, clock_monotonic() + options->timeout, &errand);
    free(id);
    return show_end(options, &errand, show_replay);
}

static enum verdict test_endpoint(struct remote *remote, const struct cli_options *options)
{
    char *id = fields_new_id(), *delivery = string_format("%s~to~%s", id, options->words[0]);
    struct request request = { .suffix = "/test", .member = "id", .value = id, .fields = FLAGS(TEST_FLAGS) };
    usec deadline = clock_monotonic() + (options->value[FLAG_TIMEOUT] ? options->timeout : TEST_PATIENCE);
    struct errand errand = { 0 };

    run_task(remote, options, &request, deadline, &errand);
    if (json_is_text(json_member(errand.reply, "state"), "Succeeded")) {
        errand_free(&errand);
        await_attempt(remote, delivery, deadline, &errand);
    }
    free(delivery);
    free(id);
    return show_end(options, &errand, view_task);
}

const struct client_command endpoint_actions[] = {
    {
        .name = "list",
        .arguments = "",
        .purpose = "list the endpoints, with their health",
        .run = list_endpoints,
        .flags = FLAGS(FLAG(IF_ACCOUNT), FLAG(LIMIT), FLAG(ALL)),
        .details = "Lists the first 50 by name.\n",
        .examples = "  taskwell endpoints --account cus_1\n",
    },
    {
        .name = "put",
        .arguments = "NAME URL",
        .purpose = "make an endpoint, or replace it",
        .run = put_endpoint,
        .flags = FLAGS(ENDPOINT_FLAGS),
        .details =
            "Shows a new endpoint's secret. Of an earlier one it keeps only the secret and the state, so\n"
            "give every flag again. `taskwell submit --type` sends events to it.\n",
        .examples =
            "  taskwell endpoint put shop-1 https://shop.example/hooks --account cus_1 --events 'order.*'\n",
    },
    {
        .name = "get",
        .arguments = "NAME",
        .purpose = "show an endpoint",
        .run = get_endpoint,
        .takes_a_name = true,
        .details = "Shows neither its secret nor the values of its headers.\n",
        .examples = "  taskwell endpoint get shop-1\n",
    },
    {
        .name = "deliveries",
        .arguments = "NAME",
        .purpose = "list its deliveries, with the receiver's replies",
        .run = list_deliveries,
        .flags = FLAGS(FLAG(IF_STATE), FLAGS_BETWEEN(IF_REASON, IF_FINISHED_SINCE), FLAG(LIMIT), FLAG(ALL)),
        .takes_a_name = true,
        .details = "Lists the newest 50. `taskwell get` shows every attempt of one.\n",
        .examples = "  taskwell endpoint deliveries shop-1 --state failed\n",
    },
    {
        .name = "test",
        .arguments = "NAME",
        .purpose = "send it a test event, and show the reply",
        .run = test_endpoint,
        .flags = FLAGS(TEST_FLAGS, FLAG(TIMEOUT)),
        .takes_a_name = true,
        .details =
            "Sends an event to this endpoint alone, and waits up to 30s for the first attempt. It exits 0\n"
            "only if the receiver took it. Otherwise it is retried like any other.\n",
        .examples = "  taskwell endpoint test shop-1\n",
    },
    {
        .name = "replay",
        .arguments = "NAME --since WHEN",
        .purpose = "send it the events that it missed",
        .run = replay,
        .flags = FLAGS(FLAG(ID), REPLAY_FLAGS, FLAG(TIMEOUT)),
        .takes_a_name = true,
        .details =
            "Makes a delivery for each event of that time that the endpoint has not got and is not about\n"
            "to get, and says how many that were.\n",
        .examples = "  taskwell endpoint resume shop-1 && taskwell endpoint replay shop-1 --since 7d\n",
    },
    {
        .name = "secret",
        .arguments = "NAME",
        .purpose = "print the secret that signs its deliveries",
        .run = get_secret,
        .takes_a_name = true,
        .details = "Prints the secret and nothing else.\n",
        .examples = "  taskwell endpoint secret shop-1\n",
    },
    {
        .name = "rotate",
        .arguments = "NAME",
        .purpose = "give it a new secret, and print that",
        .run = rotate_secret,
        .flags = FLAGS(ROTATE_FLAGS),
        .takes_a_name = true,
        .details = "For a while both secrets sign, so that the receiver can change over.\n",
        .examples = "  taskwell endpoint rotate shop-1 --overlap 1h\n",
    },
    {
        .name = "pause",
        .arguments = "NAME",
        .purpose = "hold back its deliveries",
        .run = pause_endpoint,
        .takes_a_name = true,
        .details = "Events still make deliveries for it, which wait.\n",
        .examples = "  taskwell endpoint pause shop-1\n",
    },
    {
        .name = "resume",
        .arguments = "NAME",
        .purpose = "end a pause, or enable a disabled endpoint",
        .run = resume_endpoint,
        .takes_a_name = true,
        .details = "What it missed while it was disabled comes only by `taskwell endpoint replay`.\n",
        .examples = "  taskwell endpoint resume shop-1\n",
    },
    {
        .name = "delete",
        .arguments = "NAME",
        .purpose = "delete it, and cancel its waiting deliveries",
        .run = delete_endpoint,
        .takes_a_name = true,
        .details = "Its finished deliveries stay.\n",
        .examples = "  taskwell endpoint delete shop-1\n",
    },
    { 0 },
};

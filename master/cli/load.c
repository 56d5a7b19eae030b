/* master/cli/load.c - submits a file of drafts, one batch at a time, in the file's order. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "master/cli/await_file.h"
#include "master/cli/commands.h"
#include "master/cli/show.h"
#include "task/draft.h"
#include "task/splitter.h"

enum { READ_SIZE = 1 << 16, BATCH_GOOD_SIZE = 2 << 20, QUIET_INPUT_MS = 100 };

/* Of a good draft in an atomic batch that was refused. */
enum { STATUS_INNOCENT = 424 };

/* Where a draft lies. */
struct place {
    size_t start, size; /* in `drafts` */
    int64_t line, last_line;
    char *id;
};

struct load {
    struct remote *remote;
    const struct cli_options *options;
    const char *name;
    bool has_bytes;
    struct buffer window; /* what the splitter has not used up */

    struct buffer drafts;
    struct place places[BATCH_MAX_DRAFTS];
    size_t count;
    size_t atomic_count, atomic_size; /* of all the drafts so far, for --atomic */

    FILE *awaited; /* for --wait: the ids of the stored tasks, one a line */
    int64_t fresh, known, refused;
    enum verdict verdict;
};

static bool is_atomic(const struct load *load)
{
    return load->options->value[FLAG_ATOMIC] != NULL;
}

static void note_refusal(struct load *load, const struct place *place, const struct problem *problem)
{
    load->refused++;
    load->verdict = report_worse(load->verdict, VERDICT_REFUSED);
    if (load->options->value[FLAG_JSON])
        show_json_refusal(place->line, place->id, problem);
    else if (place->line == place->last_line)
        report("%s, line %" PRId64 ": %s", load->name, place->line, problem->detail);
    else
        report("%s, the draft on lines %" PRId64 "-%" PRId64 ": %s", load->name, place->line,
               place->last_line, problem->detail);
}

/* `status` is 0 for a draft that was only checked. */
static void note_good(struct load *load, const struct place *place, int status)
{
    struct buffer out = { 0 };

    *(status == 200 ? &load->known : &load->fresh) += 1;
    if (load->awaited != NULL) {
        fprintf(load->awaited, "%s\n", place->id);
    } else if (load->options->value[FLAG_JSON]) {
        buffer_add_char(&out, '{');
        json_put_integer(&out, "line", place->line);
        json_put_text(&out, "id", place->id);
        if (status != 0)
            json_put_integer(&out, "status", status);
        buffer_add_char(&out, '}');
        show_json(buffer_span(&out));
        buffer_free(&out);
    }
}

/* Returns false if the daemon is too busy for this draft, and then `busy` says why. */
static bool note_result(struct load *load, const struct place *place, const struct json *result,
                        struct problem *busy)
{
    int64_t status = 502;
    struct problem problem;

    json_integer(json_member(result, "status"), &status);
    if (status == STATUS_INNOCENT)
        return true;
    if (status / 100 == 2) {
        note_good(load, place, (int)status);
        return true;
    }
    char *code = json_text(json_member(result, "code")), *detail = json_text(json_member(result, "detail"));
    problem_set(&problem, (int)status, code, "%s",
                detail ? detail
                : code ? code
                       : "the reply has no result for it");
    if (status >= 500)
        problem_set(busy, 503, "unavailable", "%s", problem.detail);
    else
        note_refusal(load, place, &problem);
    free(code);
    free(detail);
    return status < 500;
}

/* Keeps only the drafts that have to be sent again. */
static void note_results(struct load *load, const struct json *results, struct problem *busy)
{
    const struct json *result = json_first(results);
    size_t kept = 0;

    for (size_t i = 0; i < load->count; i++) {
        if (note_result(load, &load->places[i], result, busy))
            free(load->places[i].id);
        else
            load->places[kept++] = load->places[i];
        result = result ? json_next(results, result) : NULL;
    }
    load->count = kept;
}

/* An array rather than JSON Lines, so that a payload keeps its line breaks. */
static void write_batch(struct buffer *body, const struct load *load)
{
    for (size_t i = 0; i < load->count; i++) {
        buffer_add_char(body, i == 0 ? '[' : ',');
        buffer_add(body, load->drafts.bytes + load->places[i].start, load->places[i].size);
    }
    buffer_add_char(body, ']');
}

static void stop_loading(struct load *load, const struct problem *problem)
{
    report_problem(problem);
    if (load->fresh + load->known > 0 || problem->hint == NULL)
        report("stopped at line %" PRId64 "; it is safe to submit all of %s again", load->places[0].line,
               load->name);
    load->verdict =
        report_worse(load->verdict, problem->status >= 500 ? VERDICT_UNAVAILABLE : VERDICT_REFUSED);
}

/* Returns false if there is no point in going on. */
static bool send_batch(struct load *load)
{
    usec stuck_since = clock_monotonic();
    bool going = true;

    while (going && load->count > 0) {
        struct buffer body = { 0 };
        struct problem busy = { 0 };
        size_t sent = load->count;

        write_batch(&body, load);
        struct errand errand = { .body = buffer_span(&body) };
        buffer_add_string(&errand.path, is_atomic(load) ? "/batch?atomic=true" : "/batch");
        remote_run(load->remote, &errand);

        const struct json *results = json_member(errand.reply ? errand.reply : errand.refusal, "results");
        bool answered = errand.reply != NULL || results != NULL;
        if (answered)
            note_results(load, results, &busy);
        if (load->count < sent)
            stuck_since = clock_monotonic();
        going = answered && (load->count == 0 || remote_pause(load->remote, stuck_since));
        if (!going)
            stop_loading(load, answered ? &busy : &errand.problem);
        errand_free(&errand);
        buffer_free(&body);
    }
    buffer_truncate(&load->drafts, 0);
    report_progress(load->fresh + load->known, load->options->value[FLAG_DRY_RUN] ? "checked" : "submitted");
    return going;
}

/* A syntax error counts lines from the start of its draft. This counts them from the start of the file. */
static void locate_in_file(struct place *place, struct problem *problem)
{
    static const char opening[] = "invalid JSON at line ";
    char *rest = NULL;

    if (string_after(problem->detail, opening) == NULL)
        return;
    place->line += strtol(problem->detail + strlen(opening), &rest, 10) - 1;
    place->last_line = place->line;
    problem_set(problem, problem->status, problem->code, "invalid JSON%s", rest + strcspn(rest, ":"));
}

static bool fits_one_batch(struct load *load, const struct piece *piece)
{
    load->atomic_size += piece->text.size + strlen(",");
    if (++load->atomic_count <= BATCH_MAX_DRAFTS && load->atomic_size < BATCH_MAX_SIZE)
        return true;
    report("%s, line %" PRId64 ": --atomic takes at most 1,000 drafts and 16 MiB", load->name, piece->line);
    load->verdict = VERDICT_REFUSED;
    return false;
}

static bool take_draft(struct load *load, const struct piece *piece)
{
    struct place place = { load->drafts.size, piece->text.size, piece->line, piece->last_line, NULL };
    struct draft draft;
    struct problem problem;

    if (is_atomic(load) && !fits_one_batch(load, piece))
        return false;

    bool valid = draft_parse(&draft, piece->text, DRAFT_NEW, &problem);

    place.id = draft.id;
    if (!valid) {
        locate_in_file(&place, &problem);
        note_refusal(load, &place, &problem);
    } else if (load->options->value[FLAG_DRY_RUN]) {
        note_good(load, &place, 0);
    } else {
        place.id = string_copy(draft.id);
        load->places[load->count++] = place;
        buffer_add_span(&load->drafts, piece->text);
    }
    draft_free(&draft);
    return is_atomic(load) || (load->count < BATCH_MAX_DRAFTS && load->drafts.size < BATCH_GOOD_SIZE) ||
           send_batch(load);
}

static bool read_more(struct load *load, int input, struct splitter *splitter)
{
    char bytes[READ_SIZE];

    /* Drafts from a slow pipe do not wait for their batch to fill. */
    if (load->count > 0 && !is_atomic(load) &&
        poll(&(struct pollfd){ .fd = input, .events = POLLIN }, 1, QUIET_INPUT_MS) == 0 && !send_batch(load))
        return false;

    ssize_t size = read(input, bytes, sizeof bytes);
    if (size < 0) {
        report("could not read %s: %s", load->name, strerror(errno));
        load->verdict = report_worse(load->verdict, VERDICT_REFUSED);
        if (!is_atomic(load))
            send_batch(load);
        return false;
    }
    load->has_bytes |= size > 0;
    if (!load->has_bytes) { /* as a failed export leaves it */
        report("%s is empty", load->name);
        load->verdict = VERDICT_REFUSED;
        return false;
    }
    if (splitter->rest.size > 0)
        memmove(load->window.bytes, splitter->rest.at, splitter->rest.size);
    buffer_truncate(&load->window, splitter->rest.size);
    buffer_add(&load->window, bytes, (size_t)size);
    splitter->rest = buffer_span(&load->window);
    splitter->more = size > 0;
    return true;
}

/* Returns whether all of the input was dealt with. */
static bool load_all(struct load *load, int input)
{
    struct splitter splitter = { .more = true };
    struct piece piece;
    bool going = true;

    for (enum split split = SPLIT_HUNGRY; going && split != SPLIT_END && split != SPLIT_FATAL;) {
        split = splitter_next(&splitter, &piece);
        if (split == SPLIT_HUNGRY)
            going = read_more(load, input, &splitter);
        else if (split == SPLIT_DRAFT)
            going = take_draft(load, &piece);
        else if (split != SPLIT_END)
            note_refusal(load, &(struct place){ .line = piece.line, .last_line = piece.last_line },
                         &piece.problem);
    }
    buffer_free(&load->window);
    return going && ((is_atomic(load) && load->refused > 0) || send_batch(load));
}

static void show_totals(const struct load *load)
{
    int64_t total = load->fresh + load->known + load->refused;

    if (load->options->value[FLAG_DRY_RUN])
        printf("%" PRId64 " draft%s: %" PRId64 " valid, %" PRId64 " bad. Nothing was submitted.\n", total,
               plural(total), load->fresh, load->refused);
    else if (is_atomic(load) && load->refused > 0)
        printf("%" PRId64 " draft%s refused, so none was stored.\n", load->refused,
               load->refused == 1 ? " was" : "s were");
    else
        printf("%" PRId64 " draft%s: %" PRId64 " new, %" PRId64 " there already, %" PRId64 " refused.\n",
               total, plural(total), load->fresh, load->known, load->refused);
    fflush(stdout);
}

static enum verdict load_from(struct remote *remote, const struct cli_options *options, int input,
                              const char *name)
{
    struct load *load = memory_new(1, sizeof *load);
    bool waits = options->value[FLAG_WAIT] && !options->value[FLAG_DRY_RUN];

    load->remote = remote;
    load->options = options;
    load->name = name;
    if (waits && (load->awaited = tmpfile()) == NULL) {
        report("could not make a temporary file: %s", strerror(errno));
        free(load);
        return VERDICT_REFUSED;
    }

    bool whole = load_all(load, input);
    report_progress_end();
    if (!options->value[FLAG_JSON] && (whole || load->fresh + load->known > 0))
        show_totals(load);
    if (waits && whole && !(is_atomic(load) && load->refused > 0))
        load->verdict = report_worse(load->verdict, await_file(remote, options, load->awaited));

    enum verdict verdict = load->verdict;
    if (waits)
        fclose(load->awaited);
    while (load->count > 0)
        free(load->places[--load->count].id);
    buffer_free(&load->drafts);
    free(load);
    return verdict;
}

enum verdict cli_submit_file(struct remote *remote, const struct cli_options *options)
{
    const char *path = options->value[FLAG_FILE];

    if (path == NULL || strcmp(path, "-") == 0)
        return load_from(remote, options, STDIN_FILENO, "standard input");

    int input = open(path, O_RDONLY | O_CLOEXEC);
    if (input < 0) {
        report("could not open \"%s\": %s", path, strerror(errno));
        return VERDICT_REFUSED;
    }
    enum verdict verdict = load_from(remote, options, input, path);
    close(input);
    return verdict;
}

#include "test/stub/ledger.h"

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/times.h"

/* Chains stay short up to several million orders, and untouched buckets cost no memory. */
enum { BUCKETS = 1 << 20 };

enum field { TIME, EVENT, SUPPLIER, KEY, ORDER_ID, REFERENCE, DIGEST, FIELD_COUNT };

struct ledger {
    FILE *file;
    struct buffer unsynced;
    struct order *first, **end;
    int64_t count;
    struct order *buckets[BUCKETS];
};

/* FNV-1a. */
static size_t bucket_of(const char *key)
{
    uint64_t hash = 0xcbf29ce484222325;

    for (; *key != '\0'; key++)
        hash = (hash ^ (unsigned char)*key) * 0x100000001b3;
    return hash % BUCKETS;
}

struct order *ledger_find(const struct ledger *ledger, const char *supplier, const char *key)
{
    struct order *order = ledger->buckets[bucket_of(key)];

    while (order != NULL && (strcmp(order->key, key) != 0 || strcmp(order->supplier, supplier) != 0))
        order = order->colliding;
    return order;
}

const struct order *ledger_first(const struct ledger *ledger)
{
    return ledger->first;
}

static const char *pack(char **place, const char *string)
{
    const char *start = *place;

    *place = stpcpy(*place, string) + 1;
    return start;
}

static struct order *remember(struct ledger *ledger, const char *supplier, const char *key,
                              const char *order_id, const char *digest)
{
    struct order *order =
        memory_new(1, sizeof *order + strlen(supplier) + strlen(key) + strlen(order_id) + 3);
    char *place = order->strings;

    order->supplier = pack(&place, supplier);
    order->key = pack(&place, key);
    order->order_id = pack(&place, order_id);
    order->requests = 1;
    snprintf(order->reference, sizeof order->reference, "S-%lld", (long long)++ledger->count);
    snprintf(order->digest, sizeof order->digest, "%s", digest);
    if (ledger_find(ledger, supplier, key) == NULL) {
        struct order **bucket = &ledger->buckets[bucket_of(key)];

        order->colliding = *bucket;
        *bucket = order;
    }
    *ledger->end = order;
    ledger->end = &order->next;
    return order;
}

static void write_line(struct buffer *out, const char *event, const struct order *order)
{
    const char *fields[] = { event,           order->supplier,  order->key,
                             order->order_id, order->reference, order->digest };

    moment_write(out, clock_wall());
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        buffer_add_char(out, '\t');
        for (const char *c = fields[i]; *c != '\0'; c++) {
            if (*c == '\t' || *c == '\n' || *c == '\\')
                buffer_add_char(out, '\\');
            buffer_add(out, *c == '\t' ? "t" : *c == '\n' ? "n" : c, 1);
        }
    }
    buffer_add_char(out, '\n');
}

struct order *ledger_add(struct ledger *ledger, const char *supplier, const char *key, const char *order_id,
                         const char *digest)
{
    struct order *order = remember(ledger, supplier, key, order_id, digest);

    write_line(&ledger->unsynced, "order", order);
    return order;
}

void ledger_repeat(struct ledger *ledger, struct order *order)
{
    order->requests++;
    write_line(&ledger->unsynced, "repeat", order);
}

void ledger_sync(struct ledger *ledger)
{
    if (ledger->unsynced.size == 0)
        return;
    if (fputs(ledger->unsynced.bytes, ledger->file) < 0 || fflush(ledger->file) != 0 ||
        fdatasync(fileno(ledger->file)) != 0)
        err(EXIT_FAILURE, "could not write the ledger");
    buffer_truncate(&ledger->unsynced, 0);
}

static char *unescape(char *field)
{
    char *out = field;

    for (const char *in = field; *in != '\0'; in++) {
        bool escaped = in[0] == '\\' && in[1] != '\0';

        in += escaped;
        *out++ = *(escaped && *in == 't' ? "\t" : escaped && *in == 'n' ? "\n" : in);
    }
    *out = '\0';
    return field;
}

static bool replay_line(struct ledger *ledger, char *line)
{
    const char *fields[FIELD_COUNT];

    for (size_t i = 0; i < FIELD_COUNT; i++) {
        if (line == NULL)
            return false;
        fields[i] = unescape(strsep(&line, "\t\n"));
    }
    if (strcmp(fields[EVENT], "order") == 0)
        return remember(ledger, fields[SUPPLIER], fields[KEY], fields[ORDER_ID], fields[DIGEST]) != NULL;

    struct order *order = ledger_find(ledger, fields[SUPPLIER], fields[KEY]);
    if (order == NULL || strcmp(fields[EVENT], "repeat") != 0)
        return false;
    order->requests++;
    return true;
}

static bool replay(struct ledger *ledger, const char *path, struct problem *problem)
{
    char *line = NULL;
    size_t room = 0, number = 0;
    off_t whole = 0;
    bool good = true;

    for (ssize_t size; good && (size = getline(&line, &room, ledger->file)) > 0 && line[size - 1] == '\n';) {
        good = replay_line(ledger, line);
        whole += size;
        number++;
    }
    free(line);
    if (!good)
        return problem_say(problem, "line %zu of \"%s\" is no ledger entry", number, path);
    if (ferror(ledger->file) || ftruncate(fileno(ledger->file), whole) != 0 ||
        fseek(ledger->file, 0, SEEK_END) != 0)
        return problem_say(problem, "could not read ledger \"%s\": %s", path, strerror(errno));
    return true;
}

struct ledger *ledger_open(const char *path, struct problem *problem)
{
    struct ledger *ledger = memory_new(1, sizeof *ledger);

    ledger->end = &ledger->first;
    ledger->file = fopen(path, "a+e");
    if (ledger->file == NULL)
        problem_say(problem, "could not open ledger \"%s\": %s", path, strerror(errno));
    else if (flock(fileno(ledger->file), LOCK_EX | LOCK_NB) != 0)
        problem_say(problem, "ledger \"%s\" is in use by another stub", path);
    else if (replay(ledger, path, problem))
        return ledger;
    ledger_close(ledger);
    return NULL;
}

void ledger_close(struct ledger *ledger)
{
    for (struct order *order = ledger->first, *next; order != NULL; order = next) {
        next = order->next;
        free(order);
    }
    if (ledger->file != NULL)
        fclose(ledger->file);
    buffer_free(&ledger->unsynced);
    free(ledger);
}

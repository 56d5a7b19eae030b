/* master/cli/remote.h - requests to the daemon, several at a time, repeated where that is safe. */
#pragma once

#include "base/json.h"
#include "master/cli/options.h"

enum { REMOTE_AT_ONCE = 16 };

/* Deep enough for a task's attempts, and for the sample of a bulk action's group. */
enum { SHOWN_LEVELS = 5 };

/* One request and its reply. The caller fills in the first part. */
struct errand {
    struct buffer path; /* with its query */
    const char *method; /* NULL for a GET or a POST */
    const char *tenant; /* in place of --tenant; may be NULL */
    struct span body;   /* absent for a GET */
    usec wait;          /* for `Prefer: wait` */
    bool once;          /* doing it twice is not the same as doing it once */
    unsigned levels;    /* of the reply to open, as for json_parse(); 0 for SHOWN_LEVELS */

    struct json *reply;     /* NULL unless the request was granted */
    struct json *refusal;   /* the body of any other reply, if that is JSON */
    struct problem problem; /* why not; with no reply at all, a 503 `unreachable` */
    int status;
    bool doubtful; /* a try without a clear answer may have taken effect */

    struct buffer bytes;
    char *code, *hint; /* behind the problem's */
};

/* Starts a zeroed errand for /tasks/ID, followed by `suffix`. */
void errand_about(struct errand *errand, const char *id, const char *suffix);

/* The same for /COLLECTION/NAME. */
void errand_about_one_of(struct errand *errand, const char *collection, const char *name, const char *suffix);

void errand_add_query(struct errand *errand, const char *name, struct span value);

/* As KEY:VALUE, so that a colon in the key can be told from the one after it. */
void errand_add_pair(struct errand *errand, const char *name, struct span key, struct span value);

/* Leaves it zeroed. */
void errand_free(struct errand *errand);

struct remote;

/* Borrows the options. Connects only when there is a request to make. */
struct remote *remote_new(const struct cli_options *options);
void remote_free(struct remote *remote);

/* An errand that meets a 503 or a broken connection is tried again for --retry-for, unless the daemon has
 * never answered, or it is `once` and may have taken effect. */
void remote_run(struct remote *remote, struct errand *errand);

/* The same for up to REMOTE_AT_ONCE together. */
void remote_run_all(struct remote *remote, struct errand *errands, size_t count);

/* Any thread may call this. While it is set, errands end as if their connection had broken. */
void remote_set_interrupted(struct remote *remote, bool interrupted);

/* Sleeps before another try at what has been refused since the monotonic `since`. False if it is too late. */
bool remote_pause(const struct remote *remote, usec since);

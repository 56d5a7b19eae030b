/* support/stage.h - what the support files say to each other. Tests have no use for it. */
#pragma once

#include "test/support/database.h"

/* Fails the story, or the whole run while none has begun. */
#define require(condition, ...) ((condition) ? (void)0 : give_up(__VA_ARGS__))
_Noreturn void give_up(const char *format, ...) PRINTF_LIKE(1, 2);

/* The runner hands these to the tests' processes. */
#define RUN_FOLDER "TEST_RUN_FOLDER"
#define POSTGRES_PROGRAMS "TEST_POSTGRES_PROGRAMS"
#define SHARED_PORT "TEST_SHARED_PORT"

#define MIGRATED_DATABASE "taskwell"

void folder_remove(const char *path);

/* PostgreSQL and PgBouncer refuse to run as root, so under root they get another user, and their files too.
 */
pid_t process_start_unprivileged(const char *const argv[], const char *output_path);
void give_to_unprivileged(const char *path);

const char *process_name(pid_t pid);
void process_signal_family(pid_t parent, int signal);

/* Ends every descendant of this process, which must be a subreaper. */
void process_sweep(void);

/* Makes the cluster that all others are copied from, and starts the shared server. */
void postgres_prepare(void);
const char *postgres_url(int port, const char *database);

void databases_close(void);
void daemons_finish(void);
void daemons_show_logs(void);
void proxies_stop(void);

/* Listening, blocking and on loopback. */
int socket_listen(int *port);

/* As recv(), but 0 once the peer has gone in any way. */
size_t socket_receive(int socket, void *bytes, size_t room, int flags);

/* The text that the enclosing function's `format, ...` stand for. */
#define FORMATTED(format)                                                                                    \
    __extension__({                                                                                          \
        va_list arguments_;                                                                                  \
        va_start(arguments_, format);                                                                        \
        char *made_ = vtext(format, arguments_);                                                             \
        va_end(arguments_);                                                                                  \
        made_;                                                                                               \
    })

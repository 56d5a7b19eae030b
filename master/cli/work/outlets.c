#include "master/cli/work/outlets.h"

#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"

enum { MOST_BACKLOG = 8 << 20, CLOSING_SECONDS = 2 };

/* Static, since a thread that is stuck outlasts outlets_close(). */
static struct outlet {
    FILE *real;
    int fd;
    struct buffer backlog;
    size_t dropped;
    bool closed;
    pthread_t thread;
} output, errors;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

static ssize_t accept_bytes(void *arg, const char *bytes, size_t size)
{
    struct outlet *outlet = arg;

    pthread_mutex_lock(&lock);
    if (outlet->backlog.size + size > MOST_BACKLOG)
        outlet->dropped += size;
    else
        buffer_add(&outlet->backlog, bytes, size);
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    return (ssize_t)size;
}

/* Empty once the outlet is closed and has no more. */
static struct buffer await_backlog(struct outlet *outlet)
{
    pthread_mutex_lock(&lock);
    while (outlet->backlog.size == 0 && !outlet->closed)
        pthread_cond_wait(&changed, &lock);
    if (outlet->dropped > 0) {
        buffer_printf(&errors.backlog, "\ntaskwell: dropped %zu bytes of output that nobody read\n",
                      outlet->dropped);
        pthread_cond_broadcast(&changed);
    }

    struct buffer taken = outlet->backlog;
    outlet->backlog = (struct buffer){ 0 };
    outlet->dropped = 0;
    pthread_mutex_unlock(&lock);
    return taken;
}

/* Not through stdio, whose lock exit() would wait for. */
static void *drain(void *arg)
{
    struct outlet *outlet = arg;

    for (struct buffer taken; (taken = await_backlog(outlet)).size > 0; buffer_free(&taken)) {
        ssize_t size = 0;

        for (size_t done = 0; size >= 0 && done < taken.size; done += (size_t)size)
            size = write(outlet->fd, taken.bytes + done, taken.size - done);
    }
    return NULL;
}

static FILE *open_outlet(struct outlet *outlet, FILE *real, int buffering)
{
    FILE *stream = memory_require(fopencookie(outlet, "w", (cookie_io_functions_t){ .write = accept_bytes }));

    *outlet = (struct outlet){ .real = real, .fd = fileno(real) };
    setvbuf(stream, NULL, buffering, 0);
    memory_require(pthread_create(&outlet->thread, NULL, drain, outlet) == 0 ? outlet : NULL);
    return stream;
}

static FILE *close_outlet(struct outlet *outlet, FILE *stream)
{
    fclose(stream);
    pthread_mutex_lock(&lock);
    outlet->closed = true;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    pthread_timedjoin_np(outlet->thread, NULL, &(struct timespec){ .tv_sec = time(NULL) + CLOSING_SECONDS });
    return outlet->real;
}

void outlets_open(void)
{
    stderr = open_outlet(&errors, stderr, _IONBF);
    stdout = open_outlet(&output, stdout, _IOLBF);
}

void outlets_close(void)
{
    stdout = close_outlet(&output, stdout);
    stderr = close_outlet(&errors, stderr);
}

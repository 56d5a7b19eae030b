#include "test/support/story.h"

#include <errno.h>
#include <ftw.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "test/support/stage.h"

static char *folder; /* NULL outside a story */
static bool reached_end;

static struct {
    void **items;
    size_t count, room;
} kept;

void give_up(const char *format, ...)
{
    const char *message = FORMATTED(format);

    if (folder != NULL)
        cr_assert_fail("%s", message);
    fprintf(stderr, "system-tests: %s\n", message);
    exit(EXIT_FAILURE);
}

/* Reports go to files, since a daemon may have given up its standard error. */
static void collect_reports(const char *variable)
{
    const char *options = getenv(variable);

    setenv(variable, text("%s:log_path=%s", options ? options : "", scratch("sanitizer")), true);
}

void story_begin(void)
{
    folder = text("%s/XXXXXX", getenv(RUN_FOLDER));
    require(mkdtemp(folder) != NULL && chmod(folder, 0777) == 0, "could not make %s", folder);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    signal(SIGPIPE, SIG_IGN);
    collect_reports("ASAN_OPTIONS");
    collect_reports("UBSAN_OPTIONS");
}

/* NULL if there is none. */
static const char *sanitizer_report(void)
{
    glob_t found;
    const char *report = NULL;

    if (glob(scratch("sanitizer.*"), 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc && report == NULL; i++) {
            const char *content = file_read(found.gl_pathv[i]);

            /* A process that is killed during its leak check leaves remarks that report nothing. */
            if (contains(content, "ERROR: ") || contains(content, "runtime error"))
                report = content;
        }
    globfree(&found);
    return report;
}

void story_end(void)
{
    daemons_finish();
    require(sanitizer_report() == NULL, "a sanitizer found a fault");
    reached_end = true;
}

void story_clear(void)
{
    const char *report = sanitizer_report();

    if (!reached_end)
        daemons_show_logs();
    if (report != NULL)
        fprintf(stderr, "%.8000s\n", report);
    process_sweep();
    proxies_stop();
    databases_close();
    umount2(scratch("disk"), MNT_DETACH);
    folder_remove(folder);
}

struct polling polling_begin(usec span)
{
    return (struct polling){ .deadline = clock_monotonic() + span, .pause = 2 * MILLISECOND };
}

bool polling_pause(struct polling *polling)
{
    if (clock_monotonic() >= polling->deadline)
        return false;
    usleep((useconds_t)polling->pause);
    if (polling->pause < 25 * MILLISECOND)
        polling->pause += polling->pause / 4;
    return true;
}

void *keep(void *allocated)
{
    if (kept.count == kept.room) {
        kept.room = 2 * kept.room + 64;
        kept.items = memory_resize(kept.items, kept.room, sizeof *kept.items);
    }
    return kept.items[kept.count++] = allocated;
}

char *vtext(const char *format, va_list arguments)
{
    char *made = NULL;

    return keep(memory_require(vasprintf(&made, format, arguments) < 0 ? NULL : made));
}

char *text(const char *format, ...)
{
    return FORMATTED(format);
}

char *repeated(const char *piece, size_t times)
{
    struct buffer all = { 0 };

    for (size_t i = 0; i < times; i++)
        buffer_add_string(&all, piece);
    return keep(buffer_take(&all));
}

char *quoted(const char *source)
{
    char *copy = keep(string_copy(source));

    for (char *quote = copy; quote != NULL && (quote = strchr(quote, '\'')) != NULL;)
        *quote = '"';
    return copy;
}

bool same(const char *a, const char *b)
{
    return a != NULL && b != NULL && strcmp(a, b) == 0;
}

bool contains(const char *whole, const char *part)
{
    return whole != NULL && strstr(whole, part) != NULL;
}

int occurrences(const char *whole, const char *part)
{
    struct span rest = span_of(whole);
    size_t size = strlen(part);
    int count = 0;

    for (const char *found; rest.size > 0 && (found = memmem(rest.at, rest.size, part, size)) != NULL;
         count++)
        rest = (struct span){ found + size, rest.size - (size_t)(found + size - rest.at) };
    return count;
}

char *scratch(const char *name)
{
    return text("%s/%s", folder ? folder : getenv(RUN_FOLDER), name);
}

/* Renamed into place, so that a running daemon never reads half of it. */
char *scratch_file(const char *name, const char *content)
{
    char *path = scratch(name), *draft = text("%s.new", path);
    FILE *file = fopen(draft, "we");

    require(file != NULL && fputs(content, file) >= 0 && fclose(file) == 0 &&
                chmod(draft, strncmp(content, "#!", 2) == 0 ? 0755 : 0644) == 0 && rename(draft, path) == 0,
            "could not write %s: %s", path, strerror(errno));
    return path;
}

char *file_read(const char *path)
{
    struct buffer content = { 0 };
    char piece[16384];
    FILE *file = fopen(path, "re");

    if (file != NULL) {
        for (size_t size; (size = fread(piece, 1, sizeof piece, file)) > 0;)
            buffer_add(&content, piece, size);
        fclose(file);
    }
    return keep(buffer_take(&content));
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

void folder_remove(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

char *built(const char *name)
{
    char *self = keep(memory_require(realpath("/proc/self/exe", NULL)));

    return text("%.*s/%s", (int)(strrchr(self, '/') - self), self, name);
}

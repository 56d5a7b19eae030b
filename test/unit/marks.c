#include <criterion/criterion.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "shm/marks.h"
#include "test/unit/victim.h"

#define MARKS_FILE "taskwell.marks"

static char path[] = "/tmp/taskwell-marks-XXXXXX";
static int folder;
static struct marks *marks;

static void set_up(void)
{
    folder = open(memory_require(mkdtemp(path)), O_DIRECTORY | O_CLOEXEC);
    marks = memory_require(marks_open(folder, "first boot"));
}

static void tear_down(void)
{
    marks_close(marks);
    unlinkat(folder, MARKS_FILE, 0);
    rmdir(path);
}

TestSuite(marks, .init = set_up, .fini = tear_down, .timeout = 60);

static void note(unsigned worker, int64_t lease, int64_t commit)
{
    marks_note(marks, worker, &(struct mark){ lease, commit, commit + 1, commit + 2, 3, true, true });
}

/* Such as "2:10 1:5?": each lease with its commit, and whether later ones may be missing. */
static const char *listed(void)
{
    static char text[200];
    struct mark list[MARKS_MAX];
    size_t count = marks_list(marks, list);
    char *end = text;

    *end = '\0';
    for (const struct mark *mark = list; mark < list + count; mark++) {
        cr_assert(mark->renewal == mark->commit + 1 && mark->logged == mark->commit + 2 &&
                      mark->rewinds == 3 && mark->synchronous,
                  "a mark is torn");
        end += sprintf(end, "%s%ld:%ld%s", mark == list ? "" : " ", mark->lease, mark->commit,
                       mark->complete ? "" : "?");
    }
    return text;
}

/* Without marks_close() before it, the daemon did not stop cleanly. */
static void start_in(const char *instance)
{
    marks = memory_require(marks_open(folder, instance));
}

Test(marks, each_worker_keeps_its_latest_and_its_predecessors)
{
    static const struct {
        unsigned worker;
        int64_t lease, commit;
        const char *listed;
    } notes[] = {
        { 0, 1, 5, "1:5" },         { 0, 1, 6, "1:6" },         { WORKERS_MAX - 1, 2, 9, "1:6 2:9" },
        { 0, 3, 0, "3:0 1:6 2:9" }, { 0, 3, 1, "3:1 1:6 2:9" }, { 0, 3, 2, "3:2 1:6 2:9" },
        { 0, 4, 0, "4:0 3:2 2:9" },
    };

    cr_assert_str_eq(listed(), "");
    for (size_t i = 0; i < COUNT_OF(notes); i++) {
        note(notes[i].worker, notes[i].lease, notes[i].commit);
        cr_expect_str_eq(listed(), notes[i].listed);
    }
}

Test(marks, a_clean_stop_keeps_them_complete_through_a_reboot)
{
    note(0, 1, 5);
    marks_close(marks);
    start_in("second boot");
    cr_assert_str_eq(listed(), "1:5");
}

Test(marks, so_does_a_kill_without_a_reboot)
{
    note(0, 1, 5);
    start_in("first boot");
    cr_assert_str_eq(listed(), "1:5");
}

Test(marks, a_reboot_without_a_clean_stop_may_have_lost_the_latest)
{
    note(0, 1, 5);
    note(0, 2, 7);
    note(1, 3, 9);
    start_in("second boot");
    cr_assert_str_eq(listed(), "2:7? 1:5 3:9?");

    marks_close(marks);
    start_in("third boot");
    note(0, 4, 1);
    cr_assert_str_eq(listed(), "4:1 2:7? 3:9?", "neither a clean stop nor a successor makes up for it");
}

Test(marks, a_clean_stop_vouches_only_until_the_next_start)
{
    note(0, 1, 5);
    marks_close(marks);
    start_in("first boot");
    start_in("second boot");
    cr_assert_str_eq(listed(), "1:5?");
}

Test(marks, without_a_folder_they_are_shared_in_memory)
{
    marks_close(marks);
    marks = memory_require(marks_open(-1, "first boot"));

    pid_t worker = victim_fork();
    if (worker == 0) {
        note(0, 1, 5);
        _exit(0);
    }
    waitpid(worker, NULL, 0);
    cr_assert_str_eq(listed(), "1:5");
}

static void note_a_successor(void)
{
    note(0, 3, 30);
}

Test(marks, a_kill_at_any_instruction_leaves_the_old_marks_or_the_new)
{
    struct stat file;
    int stores = 0;

    cr_assert_eq(fstatat(folder, MARKS_FILE, &file, 0), 0);
    for (bool killed = true; killed;) {
        note(0, 1, 10);
        note(0, 2, 20);
        killed = victim_kill_after(++stores, note_a_successor,
                                   &(struct watched){ marks, (size_t)file.st_size }, 1);
        cr_assert(strcmp(listed(), "3:30 2:20") == 0 || (killed && strcmp(listed(), "2:20 1:10") == 0), "%s",
                  listed());
    }
    cr_assert_gt(stores, 3);
}

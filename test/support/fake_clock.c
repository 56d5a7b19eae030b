#include "test/support/fake_clock.h"

#include <semaphore.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "test/support/stage.h"

/* The loader expands $LIB. */
#define LIBRARY "/usr/$LIB/faketime/libfaketimeMT.so.1"

struct fake_clock *fake_clock_new(void)
{
    static int clocks;
    struct fake_clock *clock = keep(memory_new(1, sizeof *clock));

    clock->name = text("clock-%d", ++clocks);
    fake_clock_step(clock, 0);
    return clock;
}

void fake_clock_step(struct fake_clock *clock, int hours)
{
    clock->hours += hours;
    scratch_file(clock->name, text("%+dh\n", clock->hours));
}

static void begin_preloading(const struct fake_clock *clock)
{
    setenv("LD_PRELOAD", LIBRARY, true);
    setenv("FAKETIME_TIMESTAMP_FILE", scratch(clock->name), true);
    setenv("FAKETIME_NO_CACHE", "1", true);
    setenv("FAKETIME_DONT_FAKE_MONOTONIC", "1", true);
    setenv("NO_FAKE_STAT", "1", true);
    setenv("ASAN_OPTIONS", text("%s:verify_asan_link_order=0", getenv("ASAN_OPTIONS")), true);
}

static void end_preloading(pid_t started)
{
    unsetenv("LD_PRELOAD");
    require(contains(file_read(text("/proc/%d/maps", started)), "libfaketime"), "could not load " LIBRARY);

    /* The library would leave these behind when its process is killed. */
    sem_unlink(text("/faketime_sem_%d", started));
    shm_unlink(text("/faketime_shm_%d", started));
}

struct postgres *fake_clock_start_postgres(const struct fake_clock *clock)
{
    begin_preloading(clock);
    struct postgres *postgres = postgres_start();

    end_preloading(postgres->pid);
    return postgres;
}

void fake_clock_launch(const struct fake_clock *clock, struct daemon *daemon)
{
    begin_preloading(clock);
    daemon_launch(daemon);
    end_preloading(daemon->pid);
}

/* unit/victim.h - a real process that is killed in the middle of an operation on shared memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* As fork(), but the child does not outlive the test. */
pid_t victim_fork(void);
void victim_kill(pid_t victim);

struct watched {
    const void *start;
    size_t size;
};

/* Steps a victim through the operation, and kills it right after that many stores to the watched memory. A
 * kill between two stores is the same as one after the first, so this reaches every instruction. Returns
 * false if the operation ended first. */
bool victim_kill_after(int stores, void (*operation)(void), const struct watched *watched, size_t count);

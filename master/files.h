/* master/files.h - the few things that the master does with small files. */
#pragma once

#include <sys/types.h>

#include "base/problem.h"

enum { FILE_TAIL_SIZE = 8192 };

/* The file's last few KiB, as a string to free. Empty if it cannot be read. `folder` is as for openat(). */
char *file_tail(int folder, const char *path);

/* Closed to other users, unlike the parents that it makes too. Returns false and sets errno on failure. */
bool folder_make(const char *path);

/* The pid that holds a POSIX lock on the file; 0 if none does, and -1 if it is in another pid namespace. */
pid_t file_locker(int fd);

/* Takes a POSIX lock, which ends with this process and says that a master lives. If another has it, says so.
 */
bool file_lock(int fd, const char *path, struct problem *problem);

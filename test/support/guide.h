/* support/guide.h - runs a page of the manual as its reader would. */
#pragma once

#include "test/support/support.h"

/* The page, with the stub's usual address replaced by this one's. The stub may be NULL. */
const char *guide_read(const char *path, const struct stub *stub);

/* All its ```ini blocks, one after another. */
const char *guide_settings(const char *page);

/* Runs each ```sh block by itself with bash -e, in the test's folder, with the daemon at its usual address
 * and `taskwell` on the PATH. If the next block is ```text, each of its lines must be in the output, white
 * space aside; "..." in a line stands for anything. A block whose first line is ```sh title="..." is only for
 * show. Returns how many ran. */
int guide_run(const char *page, const struct daemon *daemon);

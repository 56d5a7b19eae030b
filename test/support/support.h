/* support/support.h - all that a system test needs:
 *
 *     STORY(submit, a_good_task_succeeds)
 *     {
 *         struct daemon *daemon = daemon_start("workers = 1");
 *
 *         assert_status(post(daemon, "/tasks", "{'id': 'a', 'text': 'hello'}"), 202);
 *         assert_at(await_state(daemon, "a", "Succeeded"), "/result", "completed:a");
 *     }
 *
 * Helpers fail the test when they cannot do their job. What they return lasts until the test ends and is
 * never freed by the caller. Every `format` is printf's. */
#pragma once

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "test/support/client.h"
#include "test/support/daemon.h"
#include "test/support/database.h"
#include "test/support/postgres.h"
#include "test/support/process.h"
#include "test/support/proxy.h"
#include "test/support/story.h"
#include "test/support/stub.h"
#include "test/support/tasks.h"

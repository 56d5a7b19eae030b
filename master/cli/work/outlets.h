/* master/cli/work/outlets.h - keeps stdout and stderr from ever blocking, so that a stalled reader stops no
 * renewal. A thread writes each. What is too far ahead of its reader is dropped, and counted on stderr. */
#pragma once

/* Once in a process. */
void outlets_open(void);

/* Gives the readers a moment to catch up, and puts the ordinary streams back. */
void outlets_close(void);

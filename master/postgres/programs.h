/* master/postgres/programs.h - finds PostgreSQL's programs: where Debian keeps each major version, and on
 * PATH. */
#pragma once

struct programs {
    char *folder; /* with its final slash, to free; NULL if there are none */
    int version;  /* the major one */
};

struct programs programs_of_version(int version);

/* For a new store: Debian's newest if there is one, since every later start will find that whatever its PATH.
 */
struct programs programs_usual(void);

struct programs programs_newest(void);

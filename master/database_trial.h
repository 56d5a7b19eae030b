/* master/database_trial.h - finds out whether the user's database lets a command in without credentials, as
 * `trust` in pg_hba.conf does. No account or sandbox can make up for that. */
#pragma once

#include "master/account.h"

/* Connects as the account, with nothing that a command lacks. False if that works. A sandbox covers the
 * server's Unix sockets, so they are then not tried. A server that is down counts as closed. */
bool database_is_closed_to(const struct account *account, bool sandboxed, const char *db_url,
                           struct problem *problem);

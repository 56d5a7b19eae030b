#include "master/account.h"

#include <grp.h>
#include <openssl/sha.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define WORKERS_USER "taskwell"
#define COMMANDS_USER "taskwell-command"
#define SHARED_USER "nobody"

/* Workers take even numbers and commands odd ones, so no daemon's commands own another's store. */
enum { FIRST_SPARE_FOR_WORKERS = 65520, FIRST_SPARE_FOR_COMMANDS = 65521, LAST_SPARE = 65531 };

/* Above what Debian and systemd hand out, containers included, and below 2^31, which some programs mishandle.
 */
enum { FIRST_FOR_TENANTS = 0x70000000, IDS_FOR_TENANTS = 0x0ffe0000 };

/* False if there is no such user. */
static bool take_listed(const struct passwd *user, struct account *account)
{
    if (user != NULL)
        *account =
            account_copy(&(struct account){ user->pw_name, user->pw_dir, user->pw_uid, user->pw_gid, true });
    return user != NULL;
}

/* Containers, too, often run under a number that has no name. */
static bool take_number(uid_t uid, gid_t gid, struct account *account)
{
    if (!take_listed(getpwuid(uid), account))
        *account = (struct account){ string_format("%u", uid), string_copy("/nonexistent"), uid, gid, false };
    return true;
}

static bool take_own_or_spare(const char *name, uid_t first, struct account *account, struct problem *problem)
{
    if (take_listed(getpwnam(name), account))
        return true;
    for (uid_t number = first; number <= LAST_SPARE; number += 2)
        if (getpwuid(number) == NULL && getgrgid(number) == NULL)
            return take_number(number, number, account);
    return account_named(name, account, problem);
}

static bool take_store_owner(const char *state_dir, struct account *account)
{
    char *path = string_format("%s/postgres", state_dir);
    struct stat store;
    bool found = stat(path, &store) == 0 && store.st_uid != 0 && !account_is_shared(store.st_uid);

    free(path);
    return found && take_number(store.st_uid, store.st_uid, account);
}

bool account_named(const char *name, struct account *account, struct problem *problem)
{
    const struct passwd *user = getpwnam(name);

    if (user == NULL) {
        problem_say(problem, "user \"%s\" does not exist", name);
        return problem_hint(problem, "Create that user, or set `user` to another.");
    }
    if (geteuid() != 0 && user->pw_uid != geteuid()) {
        problem_say(problem, "cannot become user \"%s\" without being root", user->pw_name);
        return problem_hint(problem, "Run taskwell as root or as that user, or leave `user` unset.");
    }
    return take_listed(user, account);
}

bool account_find(const struct server_settings *server, struct account *account, struct problem *problem)
{
    if (server->user != NULL)
        return account_named(server->user, account, problem);
    if (geteuid() != 0)
        return take_number(geteuid(), getegid(), account);
    return take_store_owner(server->state_dir, account) ||
           take_own_or_spare(WORKERS_USER, FIRST_SPARE_FOR_WORKERS, account, problem);
}

bool account_for_commands(struct account *account, struct problem *problem)
{
    return take_own_or_spare(COMMANDS_USER, FIRST_SPARE_FOR_COMMANDS, account, problem);
}

uid_t account_id_for_tenant(const char *tenant)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    uid_t number = 0;

    SHA256((const unsigned char *)tenant, strlen(tenant), digest);
    for (size_t i = 0; i < sizeof number; i++)
        number = number << 8 | digest[i];
    return FIRST_FOR_TENANTS + number % IDS_FOR_TENANTS;
}

bool account_is_shared(uid_t uid)
{
    const struct passwd *shared = getpwnam(SHARED_USER);

    return shared != NULL && shared->pw_uid == uid;
}

bool account_stand_in(const struct account *account, struct account *stand_in, struct problem *problem)
{
    if (!account_named(SHARED_USER, stand_in, problem))
        return false;
    stand_in->gid = account->gid;
    stand_in->listed = false;
    return true;
}

struct account account_copy(const struct account *account)
{
    return (struct account){ string_copy(account->name), string_copy(account->home), account->uid,
                             account->gid, account->listed };
}

void account_free(struct account *account)
{
    free(account->name);
    free(account->home);
}

bool account_join_groups(const struct account *account)
{
    return (account->listed ? initgroups(account->name, account->gid) : setgroups(0, NULL)) == 0 &&
           setgid(account->gid) == 0;
}

bool account_become(const struct account *account)
{
    if (account->uid == geteuid())
        return true;

    /* libpq looks for .pgpass and client certificates under HOME, and fails on one that it may not enter. */
    return account_join_groups(account) && setuid(account->uid) == 0 &&
           setenv("HOME", account->home, true) == 0;
}

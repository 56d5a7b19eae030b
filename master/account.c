#include "master/account.h"

#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct passwd *store_owner(const char *state_dir)
{
    char *path = string_format("%s/postgres", state_dir);
    struct stat store;
    bool found = stat(path, &store) == 0 && store.st_uid != 0;

    free(path);
    return found ? getpwuid(store.st_uid) : NULL;
}

static const struct passwd *default_user(const char *state_dir)
{
    if (geteuid() != 0)
        return getpwuid(geteuid());

    const struct passwd *user = store_owner(state_dir);
    if (user == NULL)
        user = getpwnam("taskwell");
    return user ? user : getpwnam("nobody");
}

bool account_find(const struct server_settings *server, struct account *account, struct problem *problem)
{
    const char *name = server->user;
    const struct passwd *user = name ? getpwnam(name) : default_user(server->state_dir);

    /* Containers often run under a number that has no name. */
    if (user == NULL && name == NULL && geteuid() != 0) {
        *account = (struct account){ string_format("%u", geteuid()), string_copy("/"), geteuid(), getegid() };
        return true;
    }
    if (user == NULL) {
        problem_say(problem, "user \"%s\" does not exist", name ? name : "taskwell");
        return problem_hint(problem, "Create that user, or name another with --user.");
    }
    if (geteuid() != 0 && user->pw_uid != geteuid()) {
        problem_say(problem, "cannot become user \"%s\" without being root", user->pw_name);
        return problem_hint(problem, "Run taskwell as root or as that user, or leave `user` unset.");
    }
    *account = account_copy(&(struct account){ user->pw_name, user->pw_dir, user->pw_uid, user->pw_gid });
    return true;
}

struct account account_copy(const struct account *account)
{
    return (struct account){ string_copy(account->name), string_copy(account->home), account->uid,
                             account->gid };
}

void account_free(struct account *account)
{
    free(account->name);
    free(account->home);
}

bool account_become(const struct account *account)
{
    if (account->uid == geteuid())
        return true;

    /* libpq looks for .pgpass and client certificates under HOME, and fails on one that it may not enter. */
    return initgroups(account->name, account->gid) == 0 && setgid(account->gid) == 0 &&
           setuid(account->uid) == 0 && setenv("HOME", account->home, true) == 0;
}

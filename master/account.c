#include "master/account.h"

#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

static const struct passwd *default_user(void)
{
    if (geteuid() != 0)
        return getpwuid(geteuid());

    const struct passwd *own = getpwnam("taskwell");
    return own ? own : getpwnam("nobody");
}

bool account_find(const char *name, struct account *account, struct problem *problem)
{
    const struct passwd *user = name ? getpwnam(name) : default_user();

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

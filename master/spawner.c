#include "master/spawner.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "action/program.h"
#include "action/spawn_request.h"
#include "master/process.h"

enum { SOCKET_FD = 3 };

static const char *tenant_of(const struct spawn_request *request)
{
    const char *tenant = NULL;

    for (size_t i = 1; tenant == NULL && i < request->words.count; i++)
        tenant = string_after(request->words.items[i], "TASKWELL_TENANT=");
    return tenant;
}

/* The keeper stays root, so that the program can neither stop it nor look into it. */
static void grant(const struct isolation_plan *plan, const struct spawn_request *request)
{
    const struct command *command = catalog_command(plan->catalog, request->words.items[0]);
    const char *tenant = tenant_of(request);

    if (command == NULL || tenant == NULL || command->isolation != ISOLATION_ACCOUNT) {
        keeper_report_failure(request->wires, EPERM);
        return;
    }
    const struct account *account = &plan->accounts[command - plan->catalog->commands];
    pid_t keeper = fork();

    if (keeper > 0)
        return;
    if (keeper == 0 && close(SOCKET_FD) == 0 && account_join_groups(account))
        program_keep(command, request->words.items + 1, request->wires,
                     command->user ? account->uid : account_id_for_tenant(tenant));
    keeper_report_failure(request->wires, errno);
    if (keeper == 0)
        _exit(1);
}

static _Noreturn void serve(const struct isolation_plan *plan, int socket)
{
    struct spawn_request request;

    prctl(PR_SET_NAME, "taskwell-spawn");
    setsid(); /* so that keepers, which clear up, outlast a kill of the daemon's group */
    dup2(socket, SOCKET_FD);
    closefrom(SOCKET_FD + 1);
    signal(SIGCHLD, SIG_IGN);
    while (spawn_request_receive(SOCKET_FD, &request)) {
        grant(plan, &request);
        spawn_request_free(&request);
    }
    _exit(0);
}

pid_t spawner_start(const struct isolation_plan *plan, int *socket)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    pid_t spawner = process_fork(NULL, SIGKILL);
    if (spawner == 0)
        serve(plan, ends[1]);
    close(ends[1]);
    if (spawner < 0)
        close(ends[0]);
    else
        *socket = ends[0];
    return spawner;
}

void spawner_end(pid_t spawner)
{
    if (spawner <= 0)
        return;
    kill(spawner, SIGKILL);
    waitpid(spawner, NULL, 0);
}

#include "master/launcher.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

/* Both ends are the same program image, so the problem's pointers to literals hold. */
struct start_report {
    bool serves;
    struct problem problem;
};

static bool await_report(int channel, pid_t daemon, struct problem *problem)
{
    struct start_report report;
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL); /* Ctrl-C ends the wait. */
    if (read(channel, &report, sizeof report) != sizeof report)
        report.serves = problem_say(&report.problem, "the daemon died while it was starting");
    close(channel);
    if (!report.serves) {
        *problem = report.problem;
        waitpid(daemon, NULL, 0);
    }
    return report.serves;
}

bool launcher_detach(int *channel, struct problem *problem)
{
    int ends[2];
    pid_t daemon;

    /* A pipe or a lock that our caller leaked would be held for as long as the daemon lives. */
    closefrom(STDERR_FILENO + 1);
    fflush(NULL);
    if (pipe2(ends, O_CLOEXEC) != 0 || (daemon = fork()) < 0)
        return problem_say(problem, "could not start the daemon: %s", strerror(errno));
    close(ends[daemon == 0 ? 0 : 1]);
    if (daemon > 0)
        return await_report(ends[0], daemon, problem);

    /* The working folder stays, since a reload must find the same relative paths. */
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    setsid();
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    close(null);
    *channel = ends[1];
    return true;
}

void launcher_release(int *channel, const struct problem *failure)
{
    struct start_report report = { .serves = failure == NULL };

    if (*channel < 0)
        return;
    if (failure != NULL)
        report.problem = *failure;
    while (write(*channel, &report, sizeof report) < 0 && errno == EINTR)
        continue;
    close(*channel);
    *channel = -1;
}

void launcher_notify(const char *state)
{
    const char *path = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = { .sun_family = AF_UNIX };

    if (path == NULL || strlen(path) >= sizeof address.sun_path)
        return;
    memcpy(address.sun_path, path, strlen(path));
    if (path[0] == '@')
        address.sun_path[0] = '\0';

    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return;
    sendto(fd, state, strlen(state), 0, (struct sockaddr *)&address,
           (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path)));
    close(fd);
}

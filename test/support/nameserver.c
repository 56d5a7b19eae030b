#include "test/support/nameserver.h"

#include <arpa/inet.h>
#include <arpa/nameser.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mount.h>

#include "base/memory.h"

struct nameserver {
    const char *address;
    int socket;
    bool answers;
    atomic_int count;
    atomic_uchar last_byte;
};

static void *serve(void *arg)
{
    /* The question's name; type A, class IN; a minute to live; four bytes. */
    static const unsigned char record[] = { 0xC0, 12, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4, 127, 0, 0, 1 };
    struct nameserver *server = arg;
    unsigned char packet[NS_PACKETSZ + sizeof record];
    struct sockaddr_in peer;
    socklen_t peer_size = sizeof peer;
    ssize_t size;

    while ((size = recvfrom(server->socket, packet, NS_PACKETSZ, 0, (struct sockaddr *)&peer, &peer_size)) >
           NS_HFIXEDSZ) {
        bool wants_ipv4 = packet[size - 3] == ns_t_a;

        server->count += wants_ipv4;
        packet[2] |= 0x80; /* a reply */
        packet[3] = 0x80;  /* with recursion, and no error */
        packet[7] = wants_ipv4;
        memcpy(packet + size, record, sizeof record);
        packet[(size_t)size + sizeof record - 1] = server->last_byte;
        if (server->answers)
            sendto(server->socket, packet, (size_t)size + (wants_ipv4 ? sizeof record : 0), 0,
                   (struct sockaddr *)&peer, peer_size);
    }
    return NULL;
}

struct nameserver *nameserver_start(bool answers)
{
    struct nameserver *server = keep(memory_new(1, sizeof *server));
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(NS_DEFAULTPORT) };
    int unique = free_port(); /* resolv.conf cannot name a port, so the address must differ. */
    pthread_t thread;

    server->address = text("127.53.%d.%d", unique >> 8, unique & 0xFF);
    server->answers = answers;
    server->last_byte = 1;
    server->socket = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    inet_pton(AF_INET, server->address, &address.sin_addr);
    cr_assert(bind(server->socket, (struct sockaddr *)&address, sizeof address) == 0);
    cr_assert(pthread_create(&thread, NULL, serve, server) == 0);
    pthread_detach(thread);
    return server;
}

void nameserver_answer_with(struct nameserver *server, unsigned char last_byte)
{
    server->last_byte = last_byte;
}

const char *nameserver_address(const struct nameserver *server)
{
    return server->address;
}

int nameserver_count(struct nameserver *server)
{
    return server->count;
}

void use_resolv_conf(const char *content)
{
    const char *sources = scratch_file("nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n");

    if (unshare(CLONE_NEWNS) != 0)
        cr_skip_test("cannot make a mount namespace");
    cr_assert(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0);
    cr_assert(mount(scratch_file("resolv.conf", content), "/etc/resolv.conf", NULL, MS_BIND, NULL) == 0);
    cr_assert(mount(sources, "/etc/nsswitch.conf", NULL, MS_BIND, NULL) == 0);
}

void change_resolv_conf(const char *content)
{
    FILE *file = fopen(scratch("resolv.conf"), "w"); /* in place, since it is mounted */

    cr_assert(file != NULL && fputs(content, file) >= 0 && fclose(file) == 0);
}

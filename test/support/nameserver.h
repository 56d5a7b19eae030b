/* support/nameserver.h - nameservers on loopback, for the programs that one test starts. They need root. */
#pragma once

#include "test/support/story.h"

/* One that answers says that every name is 127.0.0.1. One that does not is dead, but still counts. */
struct nameserver *nameserver_start(bool answers);

/* From now on every name is 127.0.0.N. */
void nameserver_answer_with(struct nameserver *server, unsigned char last_byte);

const char *nameserver_address(const struct nameserver *server);

/* How often it was asked for an IPv4 address. */
int nameserver_count(struct nameserver *server);

/* Makes this /etc/resolv.conf, in a mount namespace that only this test and its programs are in. */
void use_resolv_conf(const char *content);
void change_resolv_conf(const char *content);

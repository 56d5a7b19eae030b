/* settings/secret_url.h - finds the parts of a URL that may be why the settings keep it secret. Pure. */
#pragma once

#include "catalog/supplier.h"

/* The URL is one that the settings accepted. Its host is no secret, since every call gives that away. */
void secret_url_add_parts(struct url_parts *parts, const char *url);

/* For a proxy's URL, which may have a user and a password. */
void secret_url_add_login(struct url_parts *parts, const char *url);

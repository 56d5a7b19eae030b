/* settings/urls.h - what a supplier's URLs and its proxy may be. */
#pragma once

#include "settings/source.h"

/* Also fills in `loopback`, and adds to `secret_url_parts`. */
bool urls_check(struct supplier *supplier, const struct section *section, struct problem *problem);

/* What every URL that is called must be: HTTP or HTTPS, with a host, and without a login or a fragment. */
bool url_check_form(const char *url, struct problem *problem);

bool url_is_plain(const char *url);

/* Asks libcurl, since its reading of the URL is the one that counts. To curl_free(); NULL if there is none.
 */
char *url_host(const char *url);

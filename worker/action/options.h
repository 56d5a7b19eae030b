/* action/options.h - the options of libcurl that follow from a supplier's settings. */
#pragma once

#include <curl/curl.h>
#include <stdlib.h>

#include "catalog/supplier.h"

/* An option that does not take could cost a promise, so there is no going on without it. */
#define SET(handle, option, value) (curl_easy_setopt(handle, option, value) == CURLE_OK ? (void)0 : abort())

/* For a handle that was just reset. */
void options_fit(CURL *handle, const struct supplier *supplier);

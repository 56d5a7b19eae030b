/* test/unit/settings_text.h - settings from a string, in a folder of their own that is removed at exit. */
#pragma once

#include "settings/settings.h"

/* Writes a file into that folder. Its path is good until the next call. */
const char *settings_text_file(const char *name, const char *content);

/* `flags` are words parted by spaces. A problem speaks of "FOLDER/t.ini". */
struct settings *settings_text_try(const char *text, const char *flags, struct problem *problem);

/* Fails the test unless they are good. */
struct settings *settings_text_load(const char *text);

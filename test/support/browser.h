/* support/browser.h - headless Chromium, driven through chromedriver. Elements are named by CSS selectors. */
#pragma once

#include "test/support/client.h"

#define ENTER "\xee\x80\x87"

struct browser {
    int port;
    const char *session;
};

/* Both programs are found on PATH, and end with the test. */
struct browser *browser_open(const char *url);

/* Opens another tab and turns to it. Both return a name for browser_turn_to(). */
const char *browser_new_tab(const struct browser *browser, const char *url);
const char *browser_tab(const struct browser *browser);
void browser_turn_to(const struct browser *browser, const char *tab);

/* Each waits for the element. Typing into "body" presses keys. */
void browser_click(const struct browser *browser, const char *selector);
void browser_type(const struct browser *browser, const char *selector, const char *keys);

/* The value of a JavaScript expression, as at() gives it. */
const char *browser_evaluate(const struct browser *browser, const char *expression);

/* Whether the element exists and its text has that part. */
bool browser_shows(const struct browser *browser, const char *selector, const char *part);

/* Fails the test if a script failed or broke the content security policy. */
void browser_close(const struct browser *browser);

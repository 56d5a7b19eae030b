/* support/browser.h - headless Chromium, driven through chromedriver. Elements are named by CSS selectors. */
#pragma once

#include "test/support/client.h"

#define ENTER "\xee\x80\x87"
#define ESCAPE "\xee\x80\x8c"

struct browser {
    int port;
    const char *session;
};

/* Both programs are found on PATH, and end with the test. Any certificate is trusted. */
struct browser *browser_open(const char *url);

/* Opens another tab and turns to it. Both return a name for browser_turn_to(). */
const char *browser_new_tab(const struct browser *browser, const char *url);
const char *browser_tab(const struct browser *browser);
void browser_turn_to(const struct browser *browser, const char *tab);

/* Each returns once the document has loaded, which is before its data has. */
void browser_go(const struct browser *browser, const char *url);
void browser_back(const struct browser *browser);
void browser_reload(const struct browser *browser);

/* Makes this tab as narrow as a phone. */
void browser_narrow(const struct browser *browser);

/* Each waits for the element. Typing into "body" presses keys. */
void browser_click(const struct browser *browser, const char *selector);
void browser_type(const struct browser *browser, const char *selector, const char *keys);

/* The value of a JavaScript expression, as at() gives it. */
const char *browser_evaluate(const struct browser *browser, const char *expression);

/* Whether the element exists and its text has that part. */
bool browser_shows(const struct browser *browser, const char *selector, const char *part);

/* Waits until it does. */
void browser_expect(const struct browser *browser, const char *selector, const char *part);

/* Fails the test if a script failed or broke the content security policy. */
void browser_close(const struct browser *browser);

#include "test/support/browser.h"

#include "test/support/support.h"

static const char *as_json(const char *string)
{
    struct buffer json = { 0 };

    json_add_string(&json, span_of(string));
    return keep(buffer_take(&json));
}

static struct reply *order(const struct browser *browser, const char *method, const char *path,
                           const char *body)
{
    int socket = socket_to(browser->port);
    struct reply *reply =
        http_on(socket, .method = method, .path = text("/session%s%s", browser->session, path), .body = body);

    close(socket);
    return reply;
}

struct browser *browser_open(const char *url)
{
    struct browser *browser = keep(memory_new(1, sizeof *browser));
    struct outcome found =
        run_program(ARGS("sh", "-c", "printf %s \"$(command -v chromium-headless-shell)\""), NULL);
    int socket = -1;

    cr_assert(found.out[0] != '\0', "there is no chromium-headless-shell on PATH");
    *browser = (struct browser){ .port = free_port(), .session = "" };
    setenv("XDG_CONFIG_HOME", scratch("browser"), 1);
    process_start(ARGS("chromedriver", text("--port=%d", browser->port)), scratch("chromedriver.log"));
    eventually((socket = socket_try(browser->port)) >= 0);
    close(socket);

    /* Chromium does not start as root with its sandbox. */
    struct reply *session =
        order(browser, "POST", "",
              text("{\"capabilities\": {\"alwaysMatch\": {\"browserName\": \"chrome-headless-shell\", "
                   "\"acceptInsecureCerts\": true,"
                   "\"goog:loggingPrefs\": {\"browser\": \"SEVERE\"},"
                   "\"goog:chromeOptions\": {\"binary\": %s, \"args\": [%s%s%s]}}}}",
                   as_json(found.out),
                   quoted("'--disable-gpu', '--disable-quic', '--no-first-run', '--disable-sync', "
                          "'--disable-background-networking', '--disable-component-update', "
                          "'--window-size=1280,900', "),
                   geteuid() == 0 ? "\"--no-sandbox\", " : "",
                   as_json(text("--user-data-dir=%s", scratch("browser")))));
    assert_status(session, 200);
    browser->session = text("/%s", at(session, "/value/sessionId"));
    browser_go(browser, url);
    return browser;
}

const char *browser_new_tab(const struct browser *browser, const char *url)
{
    const char *tab = at(order(browser, "POST", "/window/new", "{}"), "/value/handle");

    browser_turn_to(browser, tab);
    browser_go(browser, url);
    return tab;
}

void browser_go(const struct browser *browser, const char *url)
{
    assert_status(order(browser, "POST", "/url", text("{\"url\": %s}", as_json(url))), 200);
}

void browser_back(const struct browser *browser)
{
    assert_status(order(browser, "POST", "/back", "{}"), 200);
}

void browser_reload(const struct browser *browser)
{
    assert_status(order(browser, "POST", "/refresh", "{}"), 200);
}

void browser_narrow(const struct browser *browser)
{
    assert_status(order(browser, "POST", "/goog/cdp/execute",
                        quoted("{'cmd': 'Emulation.setDeviceMetricsOverride', 'params':"
                               " {'width': 375, 'height': 700, 'deviceScaleFactor': 1, 'mobile': false}}")),
                  200);
}

const char *browser_tab(const struct browser *browser)
{
    return at(order(browser, "GET", "/window", NULL), "/value");
}

void browser_turn_to(const struct browser *browser, const char *tab)
{
    assert_status(order(browser, "POST", "/window", text("{\"handle\": %s}", as_json(tab))), 200);
}

/* False while the element is absent, hidden, or was just drawn anew. */
static bool try_on(const struct browser *browser, const char *selector, const char *deed, const char *body)
{
    struct reply *found = order(browser, "POST", "/element",
                                text("{\"using\": \"css selector\", \"value\": %s}", as_json(selector)));
    const char *element = at(found, "/value/element-6066-11e4-a52e-4f735466cecf");

    return found->status == 200 &&
           order(browser, "POST", text("/element/%s/%s", element, deed), body)->status == 200;
}

static void act_on(const struct browser *browser, const char *selector, const char *deed, const char *body)
{
    for (struct polling polling = polling_begin(PATIENCE); !try_on(browser, selector, deed, body);)
        cr_assert(polling_pause(&polling), "no %s in: %s", selector,
                  browser_evaluate(browser, "document.body.innerText"));
}

void browser_click(const struct browser *browser, const char *selector)
{
    act_on(browser, selector, "click", "{}");
}

void browser_type(const struct browser *browser, const char *selector, const char *keys)
{
    act_on(browser, selector, "value", text("{\"text\": %s}", as_json(keys)));
}

const char *browser_evaluate(const struct browser *browser, const char *expression)
{
    struct reply *reply =
        order(browser, "POST", "/execute/sync",
              text("{\"script\": %s, \"args\": []}", as_json(text("return %s", expression))));

    assert_status(reply, 200);
    return at(reply, "/value");
}

/* While a page reloads, a script may find no document to run in. */
bool browser_shows(const struct browser *browser, const char *selector, const char *part)
{
    const char *script = text("return document.querySelector(%s)?.innerText ?? ''", as_json(selector));
    struct reply *reply =
        order(browser, "POST", "/execute/sync", text("{\"script\": %s, \"args\": []}", as_json(script)));

    return reply->status == 200 && contains(at(reply, "/value"), part);
}

void browser_expect(const struct browser *browser, const char *selector, const char *part)
{
    for (struct polling polling = polling_begin(PATIENCE); !browser_shows(browser, selector, part);)
        cr_assert(polling_pause(&polling), "no \"%s\" in %s: %.3000s", part, selector,
                  browser_evaluate(browser, "document.body.innerText"));
}

void browser_close(const struct browser *browser)
{
    struct reply *log = order(browser, "POST", "/se/log", "{\"type\": \"browser\"}");

    assert_status(log, 200);
    for (int i = 0; i < count_at(log, "/value"); i++) /* Refused requests are logged too, and are no fault. */
        cr_assert(same(at(log, text("/value/%d/source", i)), "network"), "%s", log->body);
    assert_status(order(browser, "DELETE", "", NULL), 200);
}

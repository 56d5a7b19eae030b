/* master/cli/flag_table.h - the client's flags. One table feeds the parser, --help and the requests. */
#pragma once

enum flag {
    /* The fields of a draft. */
    FLAG_ID,
    FLAG_ORDER_ID,
    FLAG_RUN_AT,
    FLAG_AFTER,
    FLAG_FILL,
    FLAG_KIND, /* from here on, also of a schedule's */
    FLAG_TO,
    FLAG_PARAM,
    FLAG_COMMAND,
    FLAG_QUEUE,
    FLAG_TYPE,
    FLAG_ACCOUNT,
    FLAG_PAYLOAD,
    FLAG_FOR,
    FLAG_DELAY,
    FLAG_DEADLINE,
    FLAG_SEQUENCE,
    FLAG_IDEMPOTENT,
    FLAG_RETRY_SCHEDULE,
    FLAG_PRIORITY,
    FLAG_NOTIFY,
    FLAG_TRACEPARENT,
    FLAG_LABEL,

    /* Filters. */
    FLAG_IF_STATE,
    FLAG_IF_KIND,
    FLAG_IF_TO,
    FLAG_IF_ORDER_ID,
    FLAG_IF_COMMAND,
    FLAG_IF_QUEUE,
    FLAG_IF_ENDPOINT,
    FLAG_IF_ACCOUNT,
    FLAG_IF_AFTER,
    FLAG_IF_PARENT,
    FLAG_IF_REASON,
    FLAG_IF_SINCE,
    FLAG_IF_FINISHED_SINCE,
    FLAG_IF_NEEDS_PERSON,
    FLAG_IF_LABEL,

    /* The fields of a schedule. */
    FLAG_CRON,
    FLAG_TIME_ZONE,
    FLAG_EVERY,
    FLAG_OVERLAP,
    FLAG_PAUSED,

    /* The fields of an endpoint. */
    FLAG_OWNER,
    FLAG_EVENTS,
    FLAG_HEADER,
    FLAG_RATE,
    FLAG_MAX_CONCURRENT,
    FLAG_DISABLE_AFTER,
    FLAG_DELIVERY_SCHEDULE,
    FLAG_SECRET,

    FLAG_SECRET_OVERLAP,
    FLAG_REPLAY_SINCE,
    FLAG_REPLAY_UNTIL,
    FLAG_REPLAY_ALL,
    FLAG_FROM,
    FLAG_FILE,
    FLAG_ATOMIC,
    FLAG_ONLY_COUNT,
    FLAG_LIMIT,
    FLAG_ALL,
    FLAG_REFERENCE,
    FLAG_NOTE,
    FLAG_FORCE,
    FLAG_ATTEMPT,
    FLAG_OF_SUPPLIER,
    FLAG_OF_COMMAND,
    FLAG_DRY_RUN,
    FLAG_WAIT,
    FLAG_TIMEOUT,
    FLAG_CONCURRENCY,
    FLAG_LEASE,
    FLAG_RUN_TIMEOUT,
    FLAG_TWICE,
    FLAG_CONFIG,

    /* Every command that calls a daemon has these. */
    FLAG_JSON,
    FLAG_URL,
    FLAG_CA_FILE,
    FLAG_TENANT,
    FLAG_RETRY_FOR,
    FLAG_HELP,
    FLAG_COUNT
};

/* What a flag's value is in a request. */
enum flag_form {
    FORM_TEXT,
    FORM_JSON,       /* as it stands; a switch is `true` */
    FORM_WHEN,       /* a time, which may be typed as a duration before now */
    FORM_LIST,       /* of strings, typed with commas between them */
    FORM_SECRET,     /* typed as env:NAME or file:PATH */
    FORM_PAIRS,      /* an object; the flag may be repeated, as may those below */
    FORM_HEADERS,    /* pairs whose values may be secrets */
    FORM_CONDITIONS, /* pairs whose value may be left out */
};

struct flag_row {
    const char *name;     /* with its dashes */
    const char *argument; /* NULL for a switch */
    const char *field;    /* what the API calls the field or filter */
    const char *help, *variable, *preset;
    enum flag_form form;
};

extern const struct flag_row flag_table[FLAG_COUNT];

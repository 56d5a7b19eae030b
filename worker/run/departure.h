/* run/departure.h - how far a worker is on its way out. The runner changes it, and the others read it. */
#pragma once

#include "task/step.h"

struct departure {
    enum leaving why;
    usec grace_ends; /* monotonic */
    bool closing;    /* the store is failing what is left, and takes nothing more */
};

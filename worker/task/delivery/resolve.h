/* task/delivery/resolve.h - a person decides about a delivery in doubt. What could be wrong takes `force`. */
#pragma once

#include "task/delivery/delivery.h"

/* For EVENT_RESOLVE. */
struct step resolve_delivery(struct delivery *delivery);

/* api/target_metrics.h - the metrics of suppliers, commands and built-in kinds, whose size has a bound. */
#pragma once

#include "api/exchange.h"

void target_metrics_write(struct buffer *out, const struct api *api);

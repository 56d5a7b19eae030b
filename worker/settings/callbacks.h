/* settings/callbacks.h - checks a supplier's callback settings, and works out the proof that they ask for. */
#pragma once

#include "settings/source.h"

bool callbacks_complete(struct supplier *supplier, const struct section *section, struct problem *problem);

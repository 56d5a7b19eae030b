#include "master/installed.h"

#ifndef INSTALLED_SETTINGS
#define INSTALLED_SETTINGS ""
#endif

const char installed_settings[] = INSTALLED_SETTINGS;

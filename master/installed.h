/* master/installed.h - what `make install` builds into the program that it installs. */
#pragma once

/* The settings file to read if none is named. Empty in the program of the build folder. */
extern const char installed_settings[];

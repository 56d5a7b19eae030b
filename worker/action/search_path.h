/* action/search_path.h - where a program with a bare name is found. */
#pragma once

#define SEARCH_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* A string to free: the name itself if it has a slash, or is nowhere. */
char *search_path_find(const char *program);
char *search_path_find_in(const char *folders, const char *program);

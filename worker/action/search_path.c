#include "action/search_path.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

/* Not execvp(), which would search the daemon's own PATH and hand files that it cannot run to a shell. */
char *search_path_find_in(const char *folders, const char *program)
{
    for (const char *folder = folders; strchr(program, '/') == NULL && *folder != '\0';) {
        size_t size = strcspn(folder, ":");
        char *path = string_format("%.*s/%s", (int)size, folder, program);
        struct stat status;

        if (access(path, X_OK) == 0 && stat(path, &status) == 0 && !S_ISDIR(status.st_mode))
            return path;
        free(path);
        folder += size + (folder[size] == ':');
    }
    return string_copy(program);
}

char *search_path_find(const char *program)
{
    return search_path_find_in(SEARCH_PATH, program);
}

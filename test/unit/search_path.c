#include "action/search_path.h"

#include <criterion/criterion.h>
#include <stdlib.h>

TestSuite(search_path, .timeout = 60);

Test(search_path, a_folder_is_not_taken_for_the_program_of_its_name)
{
    char *folder = search_path_find_in("/usr", "bin"), *program = search_path_find_in("/usr:/bin", "sh");

    cr_assert_str_eq(folder, "bin");
    cr_assert_str_eq(program, "/bin/sh");
    free(folder);
    free(program);
}

#include "cli/summary.h"

#include <stdio.h>

#include "cli/commands.h"

bool summary_print(const char *path, Error *error) {
    printf("Results are in %s\n", path);
    return finish_output(error);
}

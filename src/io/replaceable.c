#include "io/replaceable.h"

#include <sys/stat.h>

#include "io/checkpoint/checkpoint.h"
#include "io/config/config.h"
#include "io/whole_file.h"

static bool refuse(const char *path, const char *kind, Error *error) {
    return BAD_INPUT(error, "the output would replace %s, which is %s; choose another with -o",
                     path, kind);
}

bool check_not_input(const char *path, const char *const *inputs, size_t n_inputs, Error *error) {
    for (size_t i = 0; i < n_inputs; i++)
        if (is_same_file(path, inputs[i]))
            return refuse(path, "an input of this job", error);
    return true;
}

bool check_replaceable(const char *path, Error *error) {
    struct stat status;
    if (!path || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return true;
    CheckpointHeader header;
    Error ignored;
    if (checkpoint_inspect(path, &header, &ignored) && header.format > 0)
        return refuse(path, "a checkpoint", error);
    return !config_is_in_file(path) || refuse(path, "a config", error);
}

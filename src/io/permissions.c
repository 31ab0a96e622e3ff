#include "io/permissions.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

/* Where the new file will be. */
typedef struct {
    char folder[PATH_MAX]; /* its real path; empty if there is none */
    gid_t group;
    bool has_list; /* an access control list, whose users then count as its group */
} Destination;

static bool has_list(const char *path, const char *kind) {
    return getxattr(path, kind, NULL, 0) > 0;
}

static void find_destination(const char *path, Destination *destination) {
    char copy[PATH_MAX];
    struct stat folder;
    (void)snprintf(copy, sizeof copy, "%s", path);
    if (!realpath(dirname(copy), destination->folder) || stat(destination->folder, &folder) != 0) {
        *destination = (Destination){.has_list = true};
        return;
    }
    destination->group = folder.st_mode & S_ISGID ? folder.st_gid : getegid();
    destination->has_list = has_list(destination->folder, "system.posix_acl_default");
}

/* The classes of the new file's users who all have this permission on `path`. Where the two files
 * have different groups, a user of either class may be in the source's group or outside it. */
static mode_t classes_with(const Destination *destination, const char *path, mode_t for_others) {
    struct stat status;
    if (stat(path, &status) != 0 || has_list(path, "system.posix_acl_access"))
        return S_IRWXU;
    const bool group = status.st_mode & for_others << 3, others = status.st_mode & for_others;
    if (status.st_gid != destination->group || destination->has_list)
        return group && others ? ACCESSPERMS : S_IRWXU;
    return S_IRWXU | (group ? S_IRWXG : 0) | (others ? S_IRWXO : 0);
}

static bool is_within(const char *path, const char *folder) {
    const size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

/* A closed folder also guards the source, and must be made up for unless it guards both. */
static mode_t limit_of(const Destination *destination, const char *source) {
    char path[PATH_MAX];
    struct stat status;
    if (!source || stat(source, &status) != 0 || !S_ISREG(status.st_mode))
        return ACCESSPERMS;
    if (!realpath(source, path))
        return S_IRWXU;
    mode_t limit = classes_with(destination, path, S_IROTH);
    for (char *slash = strrchr(path, '/'); slash && slash > path; slash = strrchr(path, '/')) {
        *slash = '\0';
        if (is_within(destination->folder, path))
            break;
        limit &= classes_with(destination, path, S_IXOTH);
    }
    return limit;
}

mode_t permissions_limit(const char *path, const char *source, const char *other_source) {
    Destination destination;
    find_destination(path, &destination);
    return limit_of(&destination, source) & limit_of(&destination, other_source);
}

void permissions_create(const char *path, mode_t limit) {
    (void)unlink(path); /* a leftover might be a link to some other file */
    const int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE & limit);
    if (file >= 0)
        (void)close(file);
}

#include "io/results/store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "io/hdf5_access.h"
#include "io/results/seal.h"

size_t value_size(StoredType type) {
    static const size_t sizes[] = {
        [AS_DOUBLE] = sizeof(double), [AS_INT] = sizeof(int),   [AS_INT64] = sizeof(int64_t),
        [AS_BYTE] = sizeof(uint8_t),  [AS_BOOL] = sizeof(bool), [AS_TEXT] = sizeof(char *),
    };
    return sizes[type];
}

StoredHash stored_hash(const char *name, Values values, int64_t count, bool is_attribute) {
    enum { LARGE_ATTRIBUTE = 3 << 10 }; /* bytes; HDF5 may move one of 4 KB to an unchecked block */
    StoredHash stored = {""};
    const size_t size = value_size(values.type);
    const bool is_text = values.type == AS_TEXT;
    if (!is_text && !(is_attribute && (size_t)count * size > LARGE_ATTRIBUTE))
        return stored;
    uint64_t hash = XXH3_64bits(name, strlen(name));
    for (int64_t i = 0; i < count; i++) {
        const char *bytes = is_text ? *(const char **)value_at(values, i) : value_at(values, i);
        hash = XXH3_64bits_withSeed(bytes, is_text ? (bytes ? strlen(bytes) : 0) : size, hash);
    }
    (void)snprintf(stored.text, sizeof stored.text, "%016" PRIx64 " ", hash);
    return stored;
}

/* Closes `id` if the calls that set it up failed. */
static hid_t kept_if(hid_t id, bool ok) {
    if (!ok && id >= 0)
        (void)H5Idec_ref(id);
    return ok ? id : H5I_INVALID_HID;
}

hid_t value_type(StoredType type) {
    _Static_assert(sizeof(bool) == 1, "flags are stored as bytes");
    const hid_t types[] = {
        [AS_DOUBLE] = H5T_NATIVE_DOUBLE, [AS_INT] = H5T_NATIVE_INT,   [AS_INT64] = H5T_NATIVE_INT64,
        [AS_BYTE] = H5T_NATIVE_UINT8,    [AS_BOOL] = H5T_NATIVE_INT8, [AS_TEXT] = H5T_C_S1,
    };
    const hid_t id = H5Tcopy(types[type]);
    return kept_if(id, type != AS_TEXT || (H5Tset_size(id, H5T_VARIABLE) >= 0 &&
                                           H5Tset_cset(id, H5T_CSET_UTF8) >= 0));
}

hid_t ordered_properties(hid_t kind) {
    /* Attributes are quickest to write in the object's header; any above 64 KB move out of it. */
    enum { ORDERED = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED, IN_HEADER = 64 };
    const hid_t id = H5Pcreate(kind);
    return kept_if(id,
                   (kind == H5P_DATASET_CREATE || H5Pset_link_creation_order(id, ORDERED) >= 0) &&
                       H5Pset_attr_creation_order(id, ORDERED) >= 0 &&
                       H5Pset_attr_phase_change(id, IN_HEADER, IN_HEADER) >= 0 &&
                       H5Pset_obj_track_times(id, false) >= 0);
}

bool store_note(Store *store, bool ok) {
    store->failed |= !ok;
    return !store->failed;
}

/* A failed write can leave HDF5 1.14 with a freed dataset on its list, and closing any file that is
 * being written then crashes. So after one, such files stay open until the process ends. */
static bool write_has_failed;

bool store_check(Store *store, bool ok, const char *what) {
    if (ok || store->failed)
        return !store->failed;
    write_has_failed |= store->writing;
    if (!store->writing)
        error_set(store->error, EXIT_BAD_INPUT,
                  "%s is damaged: '%s' is missing, altered or inconsistent", store->path, what);
    else
        error_set(store->error, EXIT_FAILED, "cannot write %s: %s", store->path,
                  errno ? strerror(errno) : "the HDF5 library failed");
    return store_note(store, false);
}

void store_release(Store *store, hid_t id) {
    if (id >= 0)
        store_check(store, !(store->writing && write_has_failed) && H5Idec_ref(id) >= 0, "/");
}

void store_create(Store *store, const char *file, const char *path, Pool *pool, Error *error) {
    *store = (Store){{.store = store}, path, pool, error, .writing = true, .file = file};
    const hid_t access = hdf5_access(), creation = ordered_properties(H5P_FILE_CREATE);
    store->root.id = H5Fcreate(file, H5F_ACC_TRUNC, creation, access);
    store_check(store, store->root.id >= 0, file);
    store_release(store, creation);
    store_release(store, access);
    errno = 0;
}

static bool explain_unopened(const char *path, Error *error) {
    static const char signature[] = "\x89HDF";
    char start[sizeof signature] = "";
    const int file = open(path, O_RDONLY | O_NONBLOCK);
    const bool readable = file >= 0 && read(file, start, sizeof start - 1) >= 0;
    const int cause = errno;
    if (file >= 0)
        (void)close(file);
    if (!readable)
        return BAD_INPUT(error, "cannot read %s: %s", path, strerror(cause));
    if (strcmp(start, signature) == 0)
        return BAD_INPUT(error, "%s is truncated or damaged", path);
    return BAD_INPUT(error, "%s is not a marlik results file: it is not HDF5", path);
}

void store_open(Store *store, const char *path, Pool *pool, Error *error) {
    *store = (Store){{.store = store}, path, pool, error, .writing = false};
    const hid_t access = hdf5_access();
    struct stat status;
    const bool regular = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    /* With a driver of its own, HDF5 does not take this for a file that the host program has open
     * under other settings, which it would refuse. */
    const bool is_ready = regular && !seal_is_broken(path) && H5Pset_fapl_stdio(access) >= 0;
    store->root.id = is_ready ? H5Fopen(path, H5F_ACC_RDONLY, access) : H5I_INVALID_HID;
    store_note(store, store->root.id >= 0 || explain_unopened(path, error));
    store_release(store, access);
}

bool store_close(Store *store) {
    store_leave(&store->root);
    return !store->failed && store_check(store, !store->file || seal_add(store->file), "/");
}

StoreGroup store_enter(StoreGroup *parent, const char *name) {
    Store *store = parent->store;
    StoreGroup group = {.store = store, .id = H5I_INVALID_HID};
    if (store->failed)
        return group;
    if (!store->writing) {
        group.id = H5Gopen2(parent->id, name, H5P_DEFAULT);
    } else {
        const hid_t creation = ordered_properties(H5P_GROUP_CREATE);
        group.id = H5Gcreate2(parent->id, name, H5P_DEFAULT, creation, H5P_DEFAULT);
        store_release(store, creation);
    }
    store_check(store, group.id >= 0, name);
    return group;
}

void store_leave(StoreGroup *group) {
    if (group->hashes && !group->store->failed)
        store_check(group->store, H5Oset_comment(group->id, group->hashes) >= 0, "/");
    while (group->n_dimensions > 0)
        store_release(group->store, group->dimensions[--group->n_dimensions].id);
    store_release(group->store, group->id);
    group->id = H5I_INVALID_HID;
}

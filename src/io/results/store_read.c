#include <string.h>

#include "io/results/store.h"

/* Datasets and attributes differ only in the names of their calls. */
typedef struct {
    hid_t (*open)(hid_t owner, const char *name, hid_t properties);
    hid_t (*space)(hid_t id);
    herr_t (*read)(hid_t id, hid_t type, void *values);
} ObjectCalls;

/* The index of chunks has no checksum, and HDF5 reads a chunk that it cannot find as zeros. Only a
 * triangular matrix, from store_begin_tiled, may lack some. */
static bool has_every_chunk(hid_t id) {
    hsize_t shape[H5S_MAX_RANK], chunk[H5S_MAX_RANK], at[H5S_MAX_RANK] = {0}, bytes = 0;
    const hid_t creation = H5Dget_create_plist(id), space = H5Dget_space(id);
    const int rank = H5Pget_chunk(creation, H5S_MAX_RANK, chunk); /* negative without chunks */
    bool found = H5Sget_simple_extent_dims(space, shape, NULL) >= 0;
    const bool is_triangular = rank == 2 && shape[0] == shape[1] && chunk[0] == chunk[1];
    for (int axis = 0; found && rank > 0 && axis < rank;) {
        found = (is_triangular && at[1] > at[0]) ||
                (H5Dget_chunk_storage_size(id, at, &bytes) >= 0 && bytes > 0);
        for (axis = 0; axis < rank && (at[axis] += chunk[axis]) >= shape[axis]; axis++)
            at[axis] = 0;
    }
    return H5Pclose(creation) >= 0 && H5Sclose(space) >= 0 && found;
}

static herr_t read_dataset(hid_t id, hid_t type, void *values) {
    return has_every_chunk(id) ? H5Dread(id, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) : -1;
}

static const ObjectCalls DATASET = {H5Dopen2, H5Dget_space, read_dataset};
static const ObjectCalls ATTRIBUTE = {H5Aopen, H5Aget_space, H5Aread};

/* A search that fails must not pass for an absence. */
static bool is_found(const StoreGroup *group, htri_t found, const char *name) {
    return store_check(group->store, found >= 0, name) && found;
}

bool store_has(const StoreGroup *group, const char *name) {
    return !group->store->failed && is_found(group, H5Lexists(group->id, name, H5P_DEFAULT), name);
}

bool store_has_attribute(const StoreGroup *group, const char *name) {
    return !group->store->failed && is_found(group, H5Aexists(group->id, name), name);
}

static int64_t count_values(StoreGroup *group, const ObjectCalls *calls, const char *name,
                            int64_t limit) {
    Store *store = group->store;
    if (store->failed)
        return 0;
    const hid_t id = calls->open(group->id, name, H5P_DEFAULT), space = calls->space(id);
    const int64_t count = H5Sget_simple_extent_npoints(space);
    store_release(store, space);
    store_release(store, id);
    return store_check(store, count >= 1 && count <= limit, name) ? count : 0;
}

int64_t store_count(StoreGroup *group, const char *name, int64_t limit) {
    return count_values(group, &DATASET, name, limit);
}

int64_t store_attribute_count(StoreGroup *group, const char *name, int64_t limit) {
    return count_values(group, &ATTRIBUTE, name, limit);
}

static void scatter(Store *store, void *packed, Values values, int64_t count) {
    const size_t size = value_size(values.type);
    for (int64_t i = 0; i < count; i++) {
        const char *from = (char *)packed + (size_t)i * size;
        if (values.type == AS_TEXT) {
            char *text = ((char **)packed)[i];
            *(char **)value_at(values, i) = pool_printf(store->pool, "%s", text ? text : "");
            (void)H5free_memory(text);
        } else if (values.type == AS_BOOL) {
            *(bool *)value_at(values, i) = *from != 0;
        } else {
            memcpy(value_at(values, i), from, size);
        }
    }
}

/* True also if the object has no comment, as in format 1. */
static bool has_hash(hid_t object, StoredHash hash) {
    char comment[4096] = "";
    const ssize_t length = *hash.text ? H5Oget_comment(object, comment, sizeof comment) : 0;
    return length == 0 || strstr(comment, hash.text);
}

static void get_values(StoreGroup *group, const ObjectCalls *calls, const char *name, Values values,
                       int64_t count) {
    Store *store = group->store;
    if (!store_check(store, count_values(group, calls, name, count) == count, name))
        return;
    Pool pool = {0};
    const bool direct = values.type == AS_DOUBLE && values.stride == sizeof(double);
    void *packed = direct ? values.first : pool_take(&pool, count, value_size(values.type));
    if (!packed || !values.first) {
        store_note(store, succeeded(MARLIK_NO_MEMORY, store->error));
    } else {
        const hid_t id = calls->open(group->id, name, H5P_DEFAULT), type = value_type(values.type);
        if (store_check(store, calls->read(id, type, packed) >= 0, name) && !direct)
            scatter(store, packed, values, count);
        const bool is_attribute = calls == &ATTRIBUTE;
        if (have_memory(store, store->pool))
            store_check(
                store,
                has_hash(is_attribute ? group->id : id,
                         stored_hash(is_attribute ? name : "", values, count, is_attribute)),
                name);
        store_release(store, type);
        store_release(store, id);
    }
    pool_release(&pool);
}

void store_get(StoreGroup *group, const char *name, Values values, int64_t count) {
    get_values(group, &DATASET, name, values, count);
}

void store_get_attributes(StoreGroup *group, const Attribute *attributes) {
    for (const Attribute *each = attributes; each->name; each++)
        if (each->values.first && (!each->optional || store_has_attribute(group, each->name)))
            get_values(group, &ATTRIBUTE, each->name, each->values, MAX(each->count, 1));
}

void store_get_attribute(StoreGroup *group, const char *name, Values value) {
    get_values(group, &ATTRIBUTE, name, value, 1);
}

int64_t store_n_members(StoreGroup *group) {
    H5G_info_t info;
    if (group->store->failed || !store_check(group->store, H5Gget_info(group->id, &info) >= 0, "/"))
        return 0;
    return (int64_t)info.nlinks;
}

const char *store_member(StoreGroup *group, int64_t index) {
    enum { MAX_NAME = 256 }; /* netCDF's limit */
    Store *store = group->store;
    char *name = POOL_NEW(store->pool, char, MAX_NAME + 1);
    if (have_memory(store, store->pool))
        store_check(store,
                    H5Lget_name_by_idx(group->id, ".", H5_INDEX_CRT_ORDER, H5_ITER_INC,
                                       (hsize_t)index, name, MAX_NAME + 1, H5P_DEFAULT) >= 0,
                    "the order of creation");
    return store->failed ? NULL : name;
}

bool store_is_labelled(StoreGroup *group, const char *name, const char *labels, bool *is_text) {
    Store *store = group->store;
    const hid_t id = store->failed ? H5I_INVALID_HID : H5Oopen(group->id, name, H5P_DEFAULT);
    bool labelled =
        store_check(store, id >= 0, name) && H5Iget_type(id) == H5I_DATASET &&
        (strcmp(name, labels) == 0 || is_found(group, H5Aexists(id, "coordinates"), name));
    if (labelled) {
        const hid_t space = H5Dget_space(id), type = H5Dget_type(id);
        labelled = H5Sget_simple_extent_ndims(space) == 1;
        *is_text = H5Tget_class(type) == H5T_STRING;
        store_release(store, type);
        store_release(store, space);
    }
    store_release(store, id);
    return labelled;
}

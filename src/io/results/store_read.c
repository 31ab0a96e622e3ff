#include <hdf5_hl.h>
#include <string.h>

#include "io/results/store.h"

/* Datasets and attributes differ only in the names of their calls. */
typedef struct {
    hid_t (*open)(hid_t owner, const char *name, hid_t properties);
    hid_t (*space)(hid_t id);
    herr_t (*read)(hid_t id, hid_t type, void *values);
} ObjectCalls;

static herr_t read_dataset(hid_t id, hid_t type, void *values) {
    return H5Dread(id, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
}

static const ObjectCalls DATASET = {H5Dopen2, H5Dget_space, read_dataset};
static const ObjectCalls ATTRIBUTE = {H5Aopen, H5Aget_space, H5Aread};

bool store_has(const StoreGroup *group, const char *name) {
    return !group->store->failed && H5Lexists(group->id, name, H5P_DEFAULT) > 0;
}

bool store_has_attribute(const StoreGroup *group, const char *name) {
    return !group->store->failed && H5Aexists(group->id, name) > 0;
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
        store_release(store, type);
        store_release(store, id);
    }
    have_memory(store, store->pool);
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

bool store_runs_along(StoreGroup *group, const char *name, const char *dimension, bool *is_text) {
    Store *store = group->store;
    const hid_t id = store->failed ? H5I_INVALID_HID : H5Dopen2(group->id, name, H5P_DEFAULT);
    if (id < 0)
        return false;
    const hid_t scale = H5Dopen2(group->id, dimension, H5P_DEFAULT);
    const hid_t space = H5Dget_space(id), type = H5Dget_type(id);
    const bool along = H5Sget_simple_extent_ndims(space) == 1 && H5DSis_attached(id, scale, 0) > 0;
    *is_text = H5Tget_class(type) == H5T_STRING;
    store_release(store, type);
    store_release(store, space);
    store_release(store, scale);
    store_release(store, id);
    return along;
}

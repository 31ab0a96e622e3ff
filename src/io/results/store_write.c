#include <assert.h>
#include <hdf5_hl.h>
#include <stdio.h>
#include <string.h>

#include "io/results/store.h"

enum { TEXT_BUFFER = 1 << 14, CHUNK_VALUES = 1 << 15 };

/* The values side by side, copied into the pool unless they already are. NULL after a failure. */
static const void *packed(Store *store, Values values, int64_t count, Pool *pool) {
    const size_t size = value_size(values.type);
    if (values.stride == size || count == 1)
        return values.first;
    char *copy = pool_take(pool, count, size);
    if (!have_memory(store, pool))
        return NULL;
    for (int64_t i = 0; i < count; i++)
        memcpy(copy + (size_t)i * size, value_at(values, i), size);
    return copy;
}

/* False if there was nothing to write. */
static bool put_attribute(Store *store, hid_t owner, Attribute attribute) {
    const Values values = attribute.values;
    if (store->failed || !values.first || (values.type == AS_TEXT && !*(char **)values.first))
        return false;
    Pool pool = {0};
    const hsize_t count = (hsize_t)attribute.count;
    const void *data = packed(store, values, MAX(attribute.count, 1), &pool);
    const hid_t type = value_type(values.type);
    const hid_t space = count ? H5Screate_simple(1, &count, NULL) : H5Screate(H5S_SCALAR);
    const hid_t id = H5Acreate2(owner, attribute.name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    store_check(store, id >= 0 && H5Awrite(id, type, data) >= 0, attribute.name);
    store_release(store, id);
    store_release(store, space);
    store_release(store, type);
    pool_release(&pool);
    return true;
}

void store_put_attributes(StoreGroup *group, const Attribute *attributes) {
    Store *store = group->store;
    for (const Attribute *each = attributes; each->name; each++) {
        if (!put_attribute(store, group->id, *each))
            continue;
        const StoredHash hash = stored_hash(each->name, each->values, MAX(each->count, 1), true);
        if (*hash.text)
            group->hashes =
                pool_printf(store->pool, "%s%s", group->hashes ? group->hashes : "", hash.text);
    }
    have_memory(store, store->pool);
}

void store_put_attribute(StoreGroup *group, const char *name, Values value) {
    store_put_attributes(group, (Attribute[]){{name, .values = value}, {0}});
}

/* Fletcher-32 needs chunks. They are runs in row-major order, the order of writing, and are about
 * equal because the last is stored at full size. */
static bool ask_for_checksums(const Stream *stream, hid_t creation) {
    hsize_t chunk[STORE_MAX_RANK];
    int64_t room = CHUNK_VALUES;
    for (int axis = stream->rank - 1; axis >= 0; axis--) {
        const int64_t size = (int64_t)stream->shape[axis], n_chunks = divide_up(size, room);
        chunk[axis] = (hsize_t)(stream->tile ? stream->tile : divide_up(size, n_chunks));
        room = MAX(room / size, 1);
    }
    return H5Pset_chunk(creation, stream->rank, chunk) >= 0 && H5Pset_fletcher32(creation) >= 0;
}

static void create_dataset(Stream *stream, hid_t group, const char *name, const char *long_name) {
    Store *store = stream->store;
    const hid_t type = value_type(stream->values.type);
    const hid_t space = H5Screate_simple(stream->rank, stream->shape, NULL);
    const hid_t creation = ordered_properties(H5P_DATASET_CREATE);
    if (stream->values.first && stream->values.type != AS_TEXT)
        store_check(store, ask_for_checksums(stream, creation), name);
    stream->id = H5Dcreate2(group, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    store_check(store, stream->id >= 0, name);
    store_release(store, creation);
    store_release(store, space);
    store_release(store, type);
    put_attribute(store, stream->id, (Attribute){"long_name", .values = VALUES(&long_name)});
}

/* Writes `spans` of the first dimensions, and the whole of the others. */
static void put_slab(Stream *stream, const Span *spans, int n_spans) {
    Store *store = stream->store;
    if (store->failed)
        return;
    hsize_t start[STORE_MAX_RANK], shape[STORE_MAX_RANK];
    int64_t count = 1;
    for (int axis = 0; axis < stream->rank; axis++) {
        start[axis] = axis < n_spans ? (hsize_t)spans[axis].first : 0;
        shape[axis] = axis < n_spans ? (hsize_t)spans[axis].count : stream->shape[axis];
        count *= (int64_t)shape[axis];
    }
    Pool pool = {0};
    const void *data = packed(store, stream->values, count, &pool);
    const hid_t type = value_type(stream->values.type);
    const hid_t from = H5Screate_simple(stream->rank, shape, NULL), to = H5Dget_space(stream->id);
    /* Text is converted in a buffer that HDF5 clears at every write: by default, 1 MB of it. */
    const hid_t transfer = H5Pcreate(H5P_DATASET_XFER);
    store_check(store,
                data && H5Pset_buffer(transfer, TEXT_BUFFER, NULL, NULL) >= 0 &&
                    H5Sselect_hyperslab(to, H5S_SELECT_SET, start, NULL, shape, NULL) >= 0 &&
                    H5Dwrite(stream->id, type, from, to, transfer, data) >= 0,
                "values");
    const StoredHash hash = stored_hash("", stream->values, count, false);
    assert(!*hash.text || n_spans == 0); /* text is written whole */
    if (*hash.text && !store->failed)
        store_check(store, H5Oset_comment(stream->id, hash.text) >= 0, "values");
    store_release(store, transfer);
    store_release(store, to);
    store_release(store, from);
    store_release(store, type);
    pool_release(&pool);
}

void store_dimension(StoreGroup *group, const char *name, int64_t size, Values coordinates,
                     const char *long_name) {
    Store *store = group->store;
    if (store->failed)
        return;
    assert(size > 0 && group->n_dimensions < STORE_MAX_DIMENSIONS);
    Stream scale = {store, .values = coordinates, .rank = 1, .shape = {(hsize_t)size}};
    create_dataset(&scale, group->id, name, long_name);
    group->dimensions[group->n_dimensions++] = (Dimension){name, (hsize_t)size, scale.id};
    /* netCDF knows a dimension without coordinates by these very words. */
    char bare[80];
    (void)snprintf(bare, sizeof bare, "This is a netCDF dimension but not a netCDF variable.%10lld",
                   (long long)size);
    if (coordinates.first)
        put_slab(&scale, NULL, 0);
    if (!store->failed)
        store_check(store, H5DSset_scale(scale.id, coordinates.first ? name : bare) >= 0, name);
}

void store_index(StoreGroup *group, const char *name, int64_t size, const char *long_name) {
    Pool pool = {0};
    int64_t *numbers = POOL_NEW(&pool, int64_t, size);
    for (int64_t i = 0; numbers && i < size; i++)
        numbers[i] = i;
    if (have_memory(group->store, &pool))
        store_dimension(group, name, size, VALUES(numbers), long_name);
    pool_release(&pool);
}

/* Finds the first dimension in the list *names, and advances the list past it. */
static const Dimension *next_dimension(const StoreGroup *group, const char **names) {
    const size_t length = strcspn(*names, " ");
    const Dimension *found = group->dimensions;
    while (strncmp(found->name, *names, length) != 0 || found->name[length] != '\0') {
        found++;
        assert(found < group->dimensions + group->n_dimensions);
    }
    *names += length + strspn(*names + length, " ");
    return found;
}

Stream store_begin_tiled(StoreGroup *group, Variable variable, int64_t tile) {
    Store *store = group->store;
    Stream stream = {store, H5I_INVALID_HID, .values = variable.values, .tile = tile};
    if (store->failed)
        return stream;
    const Dimension *axes[STORE_MAX_RANK] = {NULL};
    for (; *variable.by; stream.rank++) {
        assert(stream.rank < STORE_MAX_RANK);
        axes[stream.rank] = next_dimension(group, &variable.by);
        stream.shape[stream.rank] = axes[stream.rank]->size;
    }
    create_dataset(&stream, group->id, variable.name, variable.long_name);
    for (unsigned axis = 0; axis < STORE_MAX_RANK && axes[axis] && !store->failed; axis++)
        store_check(store, H5DSattach_scale(stream.id, axes[axis]->id, axis) >= 0, variable.name);
    if (group->labels && axes[0] == group->dimensions && strcmp(variable.name, group->labels) != 0)
        put_attribute(store, stream.id,
                      (Attribute){"coordinates", .values = VALUES(&group->labels)});
    return stream;
}

void stream_put(Stream *stream, int64_t index, Span span) {
    put_slab(stream, index < 0 ? &span : (Span[]){{index, 1}, span}, index < 0 ? 1 : 2);
}

void stream_put_block(Stream *stream, Span rows, Span columns) {
    put_slab(stream, (Span[]){rows, columns}, 2);
}

void stream_end(Stream *stream) {
    store_release(stream->store, stream->id);
    stream->id = H5I_INVALID_HID;
}

void store_put(StoreGroup *group, const Variable *variables) {
    for (; variables->name; variables++) {
        if (!variables->values.first)
            continue;
        Stream stream = store_begin(group, *variables);
        put_slab(&stream, NULL, 0);
        stream_end(&stream);
    }
}

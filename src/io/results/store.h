/* The part of HDF5 that is also netCDF-4: groups of named dimensions, variables and attributes.
 * After its first failure a Store does nothing more, so a caller checks once, when it closes.
 *
 * Every value is checked as it is read. HDF5 does that for numbers: in variables by Fletcher-32,
 * and in attributes by the checksum of the object's header. It keeps text and large attributes in
 * heaps that it does not check, so the comment in their object's header lists a hash of each.
 * Before any of that, a file's seal is checked, if it still has one. */
#pragma once

#include <hdf5.h>

#include "base/error.h"
#include "base/numbers.h"
#include "base/pool.h"
#include "base/values.h"

enum { STORE_MAX_RANK = 4, STORE_MAX_DIMENSIONS = 8 };

/* Tables of both end with {0}. Rows with no values are skipped. */
typedef struct {
    const char *name;
    Values values;  /* row-major */
    const char *by; /* its dimensions, with a space between them */
    const char *long_name;
} Variable;

typedef struct {
    const char *name;
    Values values;
    int64_t count; /* 0 for a scalar */
    bool optional; /* NULL text is not written, and what is absent is left alone on reading */
} Attribute;

typedef struct Store Store;

typedef struct {
    const char *name;
    hsize_t size;
    hid_t id;
} Dimension;

typedef struct {
    Store *store;
    hid_t id;
    const char *labels; /* the variable that labels the first dimension for xarray, or NULL */
    Dimension dimensions[STORE_MAX_DIMENSIONS];
    int n_dimensions;
    const char *hashes; /* writing: those of its attributes so far, or NULL */
} StoreGroup;

struct Store {
    StoreGroup root;
    const char *path; /* as messages name it */
    Pool *pool;       /* the caller's: owns what is read, and small arrays on their way out */
    Error *error;
    bool writing, failed;
    const char *file; /* that is being created, or NULL */
};

/* Call store_close whether or not these succeed. Messages about `file` call it `path`. */
void store_create(Store *store, const char *file, const char *path, Pool *pool, Error *error);
void store_open(Store *store, const char *path, Pool *pool, Error *error);
bool store_close(Store *store); /* false if anything has failed */

/* Records the outcome of a call that was given store->error. False after any failure. */
bool store_note(Store *store, bool ok);

/* False if the store has failed already, or fails now because the pool ran out. */
static inline bool have_memory(Store *store, const Pool *pool) {
    return !store->failed && store_note(store, succeeded(pool_status(pool), store->error));
}

/* Fails unless `ok`: a writer with errno's message, a reader naming `what` as damaged. False after
 * any failure. */
bool store_check(Store *store, bool ok, const char *what);

/* Creates the group when writing, and opens it when reading. */
StoreGroup store_enter(StoreGroup *parent, const char *name);
void store_leave(StoreGroup *group);

/* ---- Writing ---- */

/* A dimension of at least 1, with its coordinates or NO_VALUES. store_index numbers it from 0. */
void store_dimension(StoreGroup *group, const char *name, int64_t size, Values coordinates,
                     const char *long_name);
void store_index(StoreGroup *group, const char *name, int64_t size, const char *long_name);

void store_put(StoreGroup *group, const Variable *variables);
void store_put_attributes(StoreGroup *group, const Attribute *attributes);
void store_put_attribute(StoreGroup *group, const char *name, Values value);

/* A variable that is written in slabs, each taken from the start of its `values`. */
typedef struct {
    Store *store;
    hid_t id;
    Values values;
    int rank;
    hsize_t shape[STORE_MAX_RANK];
    int64_t tile;
} Stream;

/* If `tile` is not 0, it is a lower triangular matrix, stored in square chunks of that side. Those
 * above the diagonal need not be written: they take no room, and read as zeros. */
Stream store_begin_tiled(StoreGroup *group, Variable variable, int64_t tile);

static inline Stream store_begin(StoreGroup *group, Variable variable) {
    return store_begin_tiled(group, variable, 0);
}

/* Writes `span` of the second dimension at `index` of the first, or of the first if index is -1. */
void stream_put(Stream *stream, int64_t index, Span span);
void stream_put_block(Stream *stream, Span rows, Span columns);
void stream_end(Stream *stream);

/* ---- Reading ---- */

bool store_has(const StoreGroup *group, const char *name);
bool store_has_attribute(const StoreGroup *group, const char *name);

/* The number of values, from 1 to `limit`; 0 after a failure. */
int64_t store_count(StoreGroup *group, const char *name, int64_t limit);
int64_t store_attribute_count(StoreGroup *group, const char *name, int64_t limit);

/* The variable must hold exactly `count` values. */
void store_get(StoreGroup *group, const char *name, Values values, int64_t count);
void store_get_attributes(StoreGroup *group, const Attribute *attributes);
void store_get_attribute(StoreGroup *group, const char *name, Values value);

/* The group's members, in the order they were written. */
int64_t store_n_members(StoreGroup *group);
const char *store_member(StoreGroup *group, int64_t index);

/* Whether a member has one dimension, which the variable `labels` labelled when it was written. If
 * so, also whether it is text. */
bool store_is_labelled(StoreGroup *group, const char *name, const char *labels, bool *is_text);

/* ---- For store_read.c and store_write.c ---- */

/* The bytes of one value, and its HDF5 type, which the caller closes. */
size_t value_size(StoredType type);
hid_t value_type(StoredType type);

static inline void *value_at(Values values, int64_t index) {
    return (char *)values.first + (size_t)index * values.stride;
}

/* An entry of an object's comment: 16 hex digits and a space. Empty where HDF5 checks the values.
 */
typedef struct {
    char text[18];
} StoredHash;
StoredHash stored_hash(const char *name, Values values, int64_t count, bool is_attribute);

/* Closes an identifier of any kind, if it was opened. Data may reach the disk only now. */
void store_release(Store *store, hid_t id);

/* Properties of a new file or group. netCDF needs the order of creation. */
hid_t ordered_properties(hid_t kind);

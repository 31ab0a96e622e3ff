/* What the reading and the writing half of store.h share. */
#pragma once

#include "io/results/store.h"

/* The bytes of one value, and its HDF5 type, which the caller closes. */
size_t value_size(ValueType type);
hid_t value_type(ValueType type);

static inline void *value_at(Values values, int64_t index) {
    return (char *)values.first + (size_t)index * values.stride;
}

/* Closes an identifier of any kind, if it was opened. Data may reach the disk only now. */
void store_release(Store *store, hid_t id);

/* Properties of a new file or group. netCDF needs the order of creation. */
hid_t ordered_properties(hid_t kind);

#include "io/table/hdf5/names.h"

#include "io/table/format.h"

#define ATTRIBUTE "marlik_columns"

const char **names_read(hid_t dataset, int64_t width, Pool *pool) {
    if (width > TABLE_MAX_COLUMNS || H5Aexists(dataset, ATTRIBUTE) <= 0)
        return NULL;
    const hid_t attribute = H5Aopen(dataset, ATTRIBUTE, H5P_DEFAULT);
    const hid_t type = H5Aget_type(attribute), space = H5Aget_space(attribute);
    char **stored = POOL_NEW(pool, char *, width);
    const char **names = POOL_NEW(pool, const char *, width);
    const bool found = stored && names && H5Tis_variable_str(type) > 0 &&
                       H5Sget_simple_extent_npoints(space) == width &&
                       H5Aread(attribute, type, (void *)stored) >= 0;
    for (int64_t i = 0; found && i < width; i++) {
        if (stored[i])
            table_flatten(stored[i]);
        names[i] = pool_printf(pool, "%s", stored[i] ? stored[i] : "");
        H5free_memory(stored[i]);
    }
    H5Sclose(space);
    H5Tclose(type);
    H5Aclose(attribute);
    return found ? names : NULL;
}

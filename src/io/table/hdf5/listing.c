#include "io/table/hdf5/listing.h"

#include "base/grow.h"
#include "io/table/foreign.h"
#include "io/table/hdf5/coding.h"
#include "io/table/hdf5/names.h"

enum { MAX_LISTED = 10 * TABLE_MAX_COLUMNS };

typedef struct {
    TableColumn column; /* what its columns share */
    int64_t width;
    bool from_matlab;
    int growing;        /* netCDF's number for its first dimension, if that is unlimited; or -1 */
    const char *bounds; /* NULL unless it is a time: the dataset of its cells' ends, or "" */
    const char **names; /* [width] or NULL */
} ListedDataset;

typedef struct {
    Table *table;
    Error *error;
    ListedDataset *items;
    int64_t count, capacity;
    bool from_pandas;
} Listing;

int listing_column_axis(const hsize_t *shape, int rank) {
    int axis = 1;
    for (int later = 2; later < rank; later++) {
        if (shape[later] != 1 && shape[axis] != 1)
            return -1;
        axis = shape[later] != 1 ? later : axis;
    }
    return axis;
}

static ListedDataset describe_dataset(hid_t dataset, Pool *pool) {
    const hid_t type = H5Dget_type(dataset), space = H5Dget_space(dataset);
    const H5T_class_t kind = H5Tget_class(type);
    hsize_t shape[H5S_MAX_RANK] = {0, 1}, limits[H5S_MAX_RANK] = {0};
    const int rank = H5Sget_simple_extent_dims(space, shape, limits);
    H5Tclose(type);
    H5Sclose(space);
    const int axis = listing_column_axis(shape, rank);
    const hsize_t width = axis < 0 ? 1 : shape[axis];
    const bool is_number = kind == H5T_INTEGER || kind == H5T_FLOAT;
    const bool is_time = is_number && coding_is_time(dataset);
    const bool from_matlab = H5Aexists(dataset, "MATLAB_class") > 0;
    const bool supported =
        (is_number || kind == H5T_ENUM || (kind == H5T_STRING && width == 1)) && axis > 0 &&
        !(from_matlab && (rank > 2 || attribute_starts_with(dataset, "MATLAB_class", "char")));
    const bool is_column =
        rank >= 1 && shape[0] <= INT64_MAX / 2 && width <= INT64_MAX / 2 &&
        !attribute_starts_with(dataset, "NAME", "This is a netCDF dimension but not");
    const char **names = is_column && supported ? names_read(dataset, (int64_t)width, pool) : NULL;
    return (ListedDataset){
        .column = {.n_rows = is_column ? (int64_t)shape[0] : 0,
                   .likely = is_time     ? COLUMN_DATE
                             : is_number ? COLUMN_NUMBER
                                         : COLUMN_CATEGORY,
                   .undecided = kind == H5T_STRING && !names,
                   .is_declared = kind == H5T_ENUM || (kind == H5T_STRING && names),
                   .is_typed = names != NULL,
                   .obstacle = supported ? OBSTACLE_NONE : OBSTACLE_UNSUPPORTED},
        .width = !is_column  ? 0
                 : supported ? (int64_t)width
                             : 1,
        .from_matlab = from_matlab && supported && rank == 2 && !names,
        .names = names,
        .growing = limits[0] == H5S_UNLIMITED ? coding_first_dimension(dataset) : -1,
        .bounds = is_time ? pool_printf(pool, "%s", attribute_text(dataset, "bounds").text) : NULL,
    };
}

static herr_t list_link(hid_t group, const char *path, const H5L_info_t *info, void *context) {
    (void)info;
    Listing *listing = context;
    const hid_t object = H5Oopen(group, path, H5P_DEFAULT);
    ListedDataset item = {.column.obstacle = OBSTACLE_UNOPENED, .width = object < 0, .growing = -1};
    if (object >= 0) {
        if (H5Iget_type(object) == H5I_DATASET)
            item = describe_dataset(object, &listing->table->pool);
        listing->from_pandas |= H5Aexists(object, "pandas_type") > 0;
        H5Oclose(object);
    }
    if (item.width == 0)
        return 0;
    if (!GROW(listing->items, listing->capacity, listing->count + 1, listing->error))
        return 1;
    item.column.dataset = pool_printf(&listing->table->pool, "%s", path);
    listing->items[listing->count++] = item;
    return !succeeded(pool_status(&listing->table->pool), listing->error);
}

static bool is_among(int64_t length, const int64_t *lengths, int count) {
    while (count > 0 && lengths[count - 1] != length)
        count--;
    return count > 0;
}

/* MATLAB stores an array transposed, and its users may or may not have allowed for that. So rows
 * run along the side whose length matches some vector in the file. If both sides match, MATLAB's
 * order is taken; if neither does, the longer side. */
static void orient_matlab_arrays(Listing *listing) {
    int64_t lengths[64];
    int n_lengths = 0;
    for (int64_t i = 0; i < listing->count && n_lengths < (int)COUNT_OF(lengths); i++) {
        const int64_t first = listing->items[i].column.n_rows, second = listing->items[i].width;
        if (MIN(first, second) == 1 && first != second &&
            !is_among(MAX(first, second), lengths, n_lengths))
            lengths[n_lengths++] = MAX(first, second);
    }
    for (int64_t i = 0; i < listing->count; i++) {
        ListedDataset *item = &listing->items[i];
        const int64_t first = item->column.n_rows, second = item->width;
        item->column.transposed =
            item->from_matlab && (is_among(second, lengths, n_lengths) ||
                                  (second > first && !is_among(first, lengths, n_lengths)));
        item->column.n_rows = item->column.transposed ? second : first;
        item->width = item->column.transposed ? first : second;
    }
}

/* A time's bounds are no input: they lack its units, and would only repeat it. A single row that is
 * as long as the time, as in station x time, is a column. */
static void relate_to_time(const ListedDataset *time, ListedDataset *other) {
    TableColumn *column = &other->column;
    const char *slash = strrchr(column->dataset, '/');
    column->is_auxiliary |= strcmp(slash ? slash + 1 : column->dataset, time->bounds) == 0;
    if (column->n_rows == 1 && other->width > 1 && other->width == time->column.n_rows &&
        !other->names) {
        column->transposed = true;
        column->n_rows = other->width;
        other->width = 1;
    }
}

/* An unlimited dimension is as long as its longest variable, and the others end in missing values.
 */
static void apply_netcdf_rules(Listing *listing) {
    ListedDataset *const end = listing->items + listing->count;
    for (const ListedDataset *item = listing->items; item < end; item++)
        for (ListedDataset *other = listing->items; other < end && item->growing >= 0; other++)
            if (other->growing == item->growing)
                other->column.n_rows = MAX(other->column.n_rows, item->column.n_rows);
    for (const ListedDataset *item = listing->items; item < end; item++)
        for (ListedDataset *other = listing->items; other < end && item->bounds; other++)
            relate_to_time(item, other);
}

static bool make_columns(Listing *listing, Table *table, Error *error) {
    int64_t count = 0;
    orient_matlab_arrays(listing);
    apply_netcdf_rules(listing);
    for (int64_t i = 0; i < listing->count; i++) {
        ListedDataset *item = &listing->items[i];
        if (item->width > TABLE_MAX_COLUMNS) {
            item->width = 1;
            item->column.obstacle = OBSTACLE_UNSUPPORTED;
        }
        count += item->width;
    }
    if (count > MAX_LISTED)
        return BAD_INPUT(error, "%s: its datasets have more than the limit of %d columns in all",
                         table->path, MAX_LISTED);
    table->columns = POOL_NEW(&table->pool, TableColumn, count);
    table->naming = listing->from_pandas ? foreign_pandas_advice(table->path, &table->pool) : NULL;
    TRY(succeeded(pool_status(&table->pool), error));
    for (int64_t i = 0; i < listing->count; i++)
        for (int c = 0; c < listing->items[i].width; c++) {
            TableColumn *column = &table->columns[table->n_columns++];
            *column = listing->items[i].column;
            column->name = column->is_typed ? listing->items[i].names[c]
                           : listing->items[i].width == 1
                               ? column->dataset
                               : pool_printf(&table->pool, "%s_%d", column->dataset, c + 1);
        }
    return succeeded(pool_status(&table->pool), error) &&
           (count > 0 || BAD_INPUT(error, "%s has no datasets with rows", table->path));
}

bool listing_read(hid_t file, Table *table, Error *error) {
    Listing listing = {.table = table, .error = error};
    const herr_t listed =
        file < 0 ? -1 : H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, list_link, &listing);
    const bool ok = listed == 0 && make_columns(&listing, table, error);
    free(listing.items);
    return listed < 0
               ? BAD_INPUT(error, "%s: this HDF5 file is truncated, damaged or still being written",
                           table->path)
               : ok;
}

#include "io/table/hdf5_reader.h"

#include <hdf5.h>
#include <inttypes.h>
#include <math.h>
#include <sys/stat.h>

#include "base/grow.h"
#include "io/hdf5_access.h"

enum {
    TRANSPOSED_VALUES = 1 << 15, /* of an N x D dataset in one read, or else one row */
    MAX_LISTED = 10 * TABLE_MAX_COLUMNS,
};

typedef enum { STORED_AS_REAL, STORED_AS_INT64, STORED_AS_UINT64 } Storage;

/* A dataset with selected columns. */
typedef struct {
    hid_t id, space;
    int first_column; /* of the table */
    int rank;
    int low, high; /* the first and last of its own columns that are selected */
    int first_selected;
    Storage storage;
    double missing[2], scale, offset; /* from the attributes of netCDF's conventions */
    bool coded;                       /* it has any of them */
} OpenDataset;

typedef struct Hdf5Table {
    hid_t file;
    TableColumn *listed;
    int64_t listed_capacity;
    OpenDataset *sources;
    int n_sources;
    int *next_selected; /* [n_selected] the next of the same source, or -1 */
    double *transposed;
    int64_t n_rows, next_row, cache_bytes;
} Hdf5Table;

/* The library prints its errors unless each thread tells it not to. */
static void keep_quiet(void) {
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

bool table_is_hdf5(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    H5dont_atexit(); /* must be the first call: the exit handler crashes after a failed write */
    keep_quiet();
    return hdf5_is_file(path);
}

/* Rows and columns; false unless it is numbers in one or two dimensions. */
static bool numeric_shape(hid_t dataset, hsize_t shape[2]) {
    const hid_t type = H5Dget_type(dataset), space = H5Dget_space(dataset);
    const H5T_class_t kind = H5Tget_class(type);
    const int rank = H5Sget_simple_extent_ndims(space);
    shape[1] = 1;
    const bool numeric = (kind == H5T_INTEGER || kind == H5T_FLOAT || kind == H5T_ENUM) &&
                         (rank == 1 || rank == 2) &&
                         H5Sget_simple_extent_dims(space, shape, NULL) == rank;
    H5Tclose(type);
    H5Sclose(space);
    return numeric && shape[0] <= INT64_MAX / 2 && shape[1] <= TABLE_MAX_COLUMNS;
}

typedef struct {
    Table *table;
    Error *error;
} Listing;

static bool add_columns(Table *table, const char *path, const hsize_t shape[2], Error *error) {
    Hdf5Table *self = table->hdf5;
    const int width = (int)shape[1];
    if (table->n_columns + width > MAX_LISTED)
        return BAD_INPUT(error, "%s: its datasets have more than the limit of %d columns in all",
                         table->path, MAX_LISTED);
    TRY(GROW(self->listed, self->listed_capacity, table->n_columns + width, error));
    table->columns = self->listed;
    const char *dataset = pool_printf(&table->pool, "%s", path);
    for (int i = 0; i < width; i++)
        table->columns[table->n_columns++] = (TableColumn){
            .name = width == 1 ? dataset : pool_printf(&table->pool, "%s_%d", path, i + 1),
            .dataset = dataset,
            .n_rows = (int64_t)shape[0],
        };
    return succeeded(pool_status(&table->pool), error);
}

static herr_t list_link(hid_t group, const char *path, const H5L_info_t *info, void *context) {
    (void)info;
    Listing *listing = context;
    const hid_t dataset = H5Dopen2(group, path, H5P_DEFAULT);
    if (dataset < 0)
        return 0;
    hsize_t shape[2] = {0};
    const bool numeric = numeric_shape(dataset, shape);
    H5Dclose(dataset);
    return numeric && !add_columns(listing->table, path, shape, listing->error);
}

bool hdf5_open(Table *table, Error *error) {
    Hdf5Table *self = table->hdf5 = POOL_NEW(&table->pool, Hdf5Table, 1);
    TRY(succeeded(pool_status(&table->pool), error));
    /* Locks fail on many cluster file systems. The sieve would read 64 KiB for every few rows. */
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    const bool ready =
        H5Pset_file_locking(access, false, true) >= 0 && H5Pset_sieve_buf_size(access, 8192) >= 0;
    self->file = ready ? H5Fopen(table->path, H5F_ACC_RDONLY, access) : H5I_INVALID_HID;
    H5Pclose(access);
    Listing listing = {table, error};
    const herr_t listed =
        self->file < 0 ? -1 : H5Lvisit(self->file, H5_INDEX_NAME, H5_ITER_INC, list_link, &listing);
    if (listed < 0)
        return BAD_INPUT(error, "%s: this HDF5 file is truncated, damaged or still being written",
                         table->path);
    table->naming = "only datasets of numbers in one or two dimensions count";
    return listed == 0 && (table->n_columns > 0 ||
                           BAD_INPUT(error, "%s has no columns: %s", table->path, table->naming));
}

static void close_sources(Hdf5Table *self) {
    keep_quiet();
    for (int s = 0; s < self->n_sources; s++) {
        H5Sclose(self->sources[s].space);
        H5Dclose(self->sources[s].id);
    }
    self->n_sources = 0;
    self->cache_bytes = 0;
}

void hdf5_close(Table *table) {
    close_sources(table->hdf5);
    H5Fclose(table->hdf5->file);
    free(table->hdf5->listed);
}

static double read_attribute(OpenDataset *source, const char *name, double otherwise) {
    if (H5Aexists(source->id, name) <= 0)
        return otherwise;
    const hid_t attribute = H5Aopen(source->id, name, H5P_DEFAULT), space = H5Aget_space(attribute);
    double value = otherwise;
    if (H5Sget_simple_extent_npoints(space) == 1 &&
        H5Aread(attribute, H5T_NATIVE_DOUBLE, &value) >= 0)
        source->coded = true;
    H5Sclose(space);
    H5Aclose(attribute);
    return value;
}

/* Reading in order passes through one row of chunks at a time. A cache that holds a compressed row
 * of them unpacks each chunk once; chunks that are not compressed need none. */
static int64_t chunk_row_bytes(const OpenDataset *source, size_t value_size, size_t *n_chunks) {
    const hid_t creation = H5Dget_create_plist(source->id);
    hsize_t chunk[2] = {1, 1};
    const bool chunked =
        H5Pget_layout(creation) == H5D_CHUNKED && H5Pget_chunk(creation, 2, chunk) > 0;
    /* Without a cache, chunks narrower than the selection are read a row at a time. */
    const bool cached = chunked && (H5Pget_nfilters(creation) > 0 || source->rank == 2);
    H5Pclose(creation);
    *n_chunks = source->high / chunk[1] - source->low / chunk[1] + 1;
    return cached ? (int64_t)(*n_chunks * chunk[0] * chunk[1] * value_size) : 0;
}

static bool open_source(Table *table, OpenDataset *source, Error *error) {
    Hdf5Table *self = table->hdf5;
    const char *path = table->columns[source->first_column].dataset;
    source->id = H5Dopen2(self->file, path, H5P_DEFAULT);
    source->space = H5Dget_space(source->id);
    source->rank = H5Sget_simple_extent_ndims(source->space);
    const hid_t type = H5Dget_type(source->id);
    const size_t value_size = H5Tget_size(type);
    if (H5Tget_class(type) == H5T_INTEGER && value_size == sizeof(int64_t))
        source->storage = H5Tget_sign(type) == H5T_SGN_NONE ? STORED_AS_UINT64 : STORED_AS_INT64;
    H5Tclose(type);
    source->missing[0] = read_attribute(source, "_FillValue", NAN);
    source->missing[1] = read_attribute(source, "missing_value", NAN);
    source->scale = read_attribute(source, "scale_factor", 1);
    source->offset = read_attribute(source, "add_offset", 0);

    size_t n_chunks = 0;
    const int64_t cache_bytes = chunk_row_bytes(source, value_size, &n_chunks);
    self->cache_bytes += 2 * cache_bytes; /* and as much again while chunks are unpacked */
    const hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    const bool ready = H5Dclose(source->id) >= 0 &&
                       H5Pset_chunk_cache(access, 4 * n_chunks + 1, cache_bytes, 0) >= 0;
    source->id = ready ? H5Dopen2(self->file, path, access) : H5I_INVALID_HID;
    H5Pclose(access);
    return source->id >= 0 || BAD_INPUT(error, "%s: cannot open /%s", table->path, path);
}

static void group_by_dataset(Table *table, int *first_of, int *source_of) {
    Hdf5Table *self = table->hdf5;
    for (int i = 0; i < table->n_columns; i++) {
        const bool starts = i == 0 || table->columns[i].dataset != table->columns[i - 1].dataset;
        first_of[i] = starts ? i : first_of[i - 1];
        source_of[i] = -1;
    }
    for (int k = table->n_selected - 1; k >= 0; k--) {
        const int first = first_of[table->selected[k]], own = table->selected[k] - first;
        if (source_of[first] < 0) {
            source_of[first] = self->n_sources;
            self->sources[self->n_sources++] =
                (OpenDataset){.first_column = first, .low = own, .first_selected = -1};
        }
        OpenDataset *source = &self->sources[source_of[first]];
        source->low = MIN(source->low, own);
        source->high = MAX(source->high, own);
        self->next_selected[k] = source->first_selected;
        source->first_selected = k;
    }
}

bool hdf5_select(Table *table, Error *error) {
    Hdf5Table *self = table->hdf5;
    const TableColumn *first = &table->columns[table->n_selected > 0 ? table->selected[0] : 0];
    close_sources(self);
    self->n_rows = first->n_rows;
    for (int k = 0; k < table->n_selected; k++) {
        const TableColumn *column = &table->columns[table->selected[k]];
        if (column->n_rows != first->n_rows)
            return BAD_INPUT(error, "%s: /%s has %" PRId64 " rows, but /%s has %" PRId64,
                             table->path, first->dataset, first->n_rows, column->dataset,
                             column->n_rows);
    }
    self->sources = POOL_NEW(&table->pool, OpenDataset, table->n_selected);
    self->next_selected = POOL_NEW(&table->pool, int, table->n_selected);
    self->transposed = POOL_NEW(&table->pool, double, TABLE_MAX_COLUMNS);
    int *first_of = POOL_NEW(&table->pool, int, table->n_columns);
    int *source_of = POOL_NEW(&table->pool, int, table->n_columns);
    TRY(succeeded(pool_status(&table->pool), error));
    group_by_dataset(table, first_of, source_of);
    for (int s = 0; s < self->n_sources; s++)
        TRY(open_source(table, &self->sources[s], error));
    return true;
}

int64_t hdf5_cache_bytes(const Table *table) {
    return table->hdf5->cache_bytes + TABLE_MAX_COLUMNS * (int64_t)sizeof(double);
}

/* Row-major, and for 64-bit integers still their bits. */
static bool read_slab(const Table *table, const OpenDataset *source, Span rows, double *values,
                      Error *error) {
    const hsize_t start[] = {rows.first, source->low};
    const hsize_t count[] = {rows.count, source->high - source->low + 1};
    const hid_t types[] = {H5T_NATIVE_DOUBLE, H5T_NATIVE_INT64, H5T_NATIVE_UINT64};
    const hid_t memory = H5Screate_simple(source->rank, count, NULL);
    const bool ok =
        H5Sselect_hyperslab(source->space, H5S_SELECT_SET, start, NULL, count, NULL) >= 0 &&
        H5Dread(source->id, types[source->storage], memory, source->space, H5P_DEFAULT, values) >=
            0;
    H5Sclose(memory);
    return ok ||
           BAD_INPUT(error,
                     "%s: cannot read /%s from row %" PRId64
                     ": the file is damaged, or compressed by a filter that is not installed",
                     table->path, table->columns[source->first_column].dataset, rows.first + 1);
}

static bool read_source(Table *table, const OpenDataset *source, Span rows, double *values,
                        int64_t stride, Error *error) {
    const Hdf5Table *self = table->hdf5;
    const int width = source->high - source->low + 1;
    if (width == 1 && self->next_selected[source->first_selected] < 0)
        return read_slab(table, source, rows, values + source->first_selected * stride, error);
    const int64_t step = MAX(1, TRANSPOSED_VALUES / width);
    for (int64_t done = 0; done < rows.count; done += step) {
        const Span part = {rows.first + done, MIN(step, rows.count - done)};
        TRY(read_slab(table, source, part, self->transposed, error));
        for (int k = source->first_selected; k >= 0; k = self->next_selected[k]) {
            const double *from =
                self->transposed + (table->selected[k] - source->first_column - source->low);
            double *to = values + k * stride + done;
            for (int64_t i = 0; i < part.count; i++)
                memcpy(to + i, from + i * width, sizeof *to);
        }
    }
    return true;
}

/* Turns the bits of an integer into its value. False if that had to be rounded. */
static bool convert_integer(Storage storage, double *value) {
    uint64_t bits = 0;
    memcpy(&bits, value, sizeof bits);
    const bool negative = storage == STORED_AS_INT64 && bits >> 63;
    const uint64_t size = negative ? -bits : bits;
    *value = negative ? -(double)size : (double)size;
    return size == 0 || size >> __builtin_ctzll(size) >> 53 == 0;
}

static bool refuse_value(const Table *table, int selected, int64_t row, double value,
                         const char *cause, Error *error) {
    return BAD_INPUT(error, "%s: row %" PRId64 ": column '%s': %g %s", table->path, row + 1,
                     table_column_name(table, table->selected[selected]), value, cause);
}

static bool decode(const Table *table, const OpenDataset *source, int selected, Span rows,
                   double *values, Error *error) {
    for (int64_t i = 0; (source->coded || source->storage != STORED_AS_REAL) && i < rows.count;
         i++) {
        const bool exact =
            source->storage == STORED_AS_REAL || convert_integer(source->storage, &values[i]);
        if (values[i] == source->missing[0] || values[i] == source->missing[1])
            values[i] = NAN;
        else if (exact)
            values[i] = values[i] * source->scale + source->offset;
        else
            return refuse_value(table, selected, rows.first + i, values[i],
                                "is an integer that a double cannot hold exactly; subtract an "
                                "origin, or store the column as floating point",
                                error);
    }
    if (table_values_are_ordinary(values, rows.count))
        return true;
    for (int64_t i = 0; i < rows.count; i++)
        if (fabs(values[i]) > TABLE_MAX_VALUE)
            return refuse_value(table, selected, rows.first + i, values[i],
                                "is infinite, or past the limit of 1e100 in size", error);
    return true;
}

bool hdf5_read_span(Table *table, Span rows, double *values, int64_t stride, Error *error) {
    const Hdf5Table *self = table->hdf5;
    keep_quiet();
    for (int s = 0; s < self->n_sources && rows.count > 0; s++) {
        const OpenDataset *source = &self->sources[s];
        TRY(read_source(table, source, rows, values, stride, error));
        for (int k = source->first_selected; k >= 0; k = self->next_selected[k])
            TRY(decode(table, source, k, rows, values + k * stride, error));
    }
    return true;
}

bool hdf5_read(Table *table, TableBlock *block, Error *error) {
    Hdf5Table *self = table->hdf5;
    const Span rows = {self->next_row, MIN(block->capacity, self->n_rows - self->next_row)};
    TRY(hdf5_read_span(table, rows, block->values, block->capacity, error));
    for (int64_t i = 0; block->lines && i < rows.count; i++)
        block->lines[i] = rows.first + i + 1;
    block->n_rows = rows.count;
    self->next_row += rows.count;
    return true;
}

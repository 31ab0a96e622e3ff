#include "io/table/hdf5/reader.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "io/hdf5_access.h"
#include "io/table/hdf5/coding.h"
#include "io/table/hdf5/labels.h"
#include "io/table/hdf5/listing.h"
#include "io/table/text/cell.h"

enum { TRANSPOSED_VALUES = 1 << 15 }; /* of an N x D dataset in one read, or else one row */

/* A dataset with selected columns. */
typedef struct {
    hid_t id, space;
    int first_column;        /* of the table */
    int rank, along, across; /* the axes of its rows and of its columns */
    int64_t n_stored;        /* rows; any further ones are missing */
    bool is_text;
    int low, high; /* the first and last of its own columns that are selected */
    int first_selected;
    Coding coding;
    EnumMembers members;
} OpenDataset;

typedef struct Hdf5Table {
    hid_t file;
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

bool hdf5_open(Table *table, Error *error) {
    Hdf5Table *self = table->hdf5 = POOL_NEW(&table->pool, Hdf5Table, 1);
    TRY(succeeded(pool_status(&table->pool), error));
    /* Locks fail on many cluster file systems. The sieve would read 64 KiB for every few rows. */
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    const bool ready =
        H5Pset_file_locking(access, false, true) >= 0 && H5Pset_sieve_buf_size(access, 8192) >= 0;
    self->file = ready ? H5Fopen(table->path, H5F_ACC_RDONLY, access) : H5I_INVALID_HID;
    H5Pclose(access);
    return listing_read(self->file, table, error);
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
}

/* Reading in order passes through one row of chunks at a time. A cache that holds a compressed row
 * of them unpacks each chunk once; chunks that are not compressed need none. */
static int64_t chunk_row_bytes(const OpenDataset *source, size_t value_size, size_t *n_chunks) {
    const hid_t creation = H5Dget_create_plist(source->id);
    hsize_t chunk[H5S_MAX_RANK] = {1, 1};
    const bool chunked =
        H5Pget_layout(creation) == H5D_CHUNKED && H5Pget_chunk(creation, H5S_MAX_RANK, chunk) > 0;
    /* Without a cache, chunks narrower than the selection are read a row at a time. */
    const bool cached = chunked && (H5Pget_nfilters(creation) > 0 || source->rank >= 2);
    H5Pclose(creation);
    const hsize_t across = chunk[source->across];
    *n_chunks = source->high / across - source->low / across + 1;
    return cached ? (int64_t)(*n_chunks * chunk[source->along] * across * value_size) : 0;
}

static bool check_obstacle(const Table *table, const TableColumn *column, Error *error) {
    unsigned major = 0, minor = 0, release = 0;
    if (column->obstacle == OBSTACLE_UNOPENED && H5get_libversion(&major, &minor, &release) >= 0)
        return BAD_INPUT(
            error,
            "%s: HDF5 %u.%u.%u cannot open /%s: a newer version wrote it, or it is damaged or "
            "links to something missing; save it for this version, or leave it out with --exclude",
            table->path, major, minor, release, column->dataset);
    return column->obstacle == OBSTACLE_NONE ||
           BAD_INPUT(error, "%s: cannot read /%s: %s", table->path, column->dataset,
                     table->naming
                         ? table->naming
                         : "only datasets of strings, or of numbers that vary in one or two "
                           "dimensions and have at most 100000 columns, are read");
}

/* A job that fitted a time as a number, or took its numbers as levels, still gets those. */
static bool wants_dates(const Table *table, const OpenDataset *source) {
    const TableColumn *column = table_selected(table, source->first_selected);
    if (column->likely != COLUMN_DATE || column->kind != COLUMN_CATEGORY)
        return column->likely == COLUMN_DATE && column->kind == COLUMN_DATE;
    return !column->is_known || isnan(cell_read(column->levels->names.items[0]).value);
}

static bool open_source(Table *table, OpenDataset *source, Error *error) {
    Hdf5Table *self = table->hdf5;
    const TableColumn *column = &table->columns[source->first_column];
    const char *path = column->dataset;
    hsize_t shape[H5S_MAX_RANK] = {0, 1};
    source->id = H5Dopen2(self->file, path, H5P_DEFAULT);
    source->space = H5Dget_space(source->id);
    source->rank = H5Sget_simple_extent_dims(source->space, shape, NULL);
    const int other_axis = MAX(1, listing_column_axis(shape, source->rank));
    source->along = column->transposed ? other_axis : 0;
    source->across = column->transposed ? 0 : other_axis;
    source->n_stored = (int64_t)shape[source->along];
    const hid_t type = H5Dget_type(source->id);
    const size_t value_size = H5Tget_size(type);
    source->is_text = H5Tget_class(type) == H5T_STRING;
    const bool has_members = labels_read_members(table, type, &source->members, error);
    H5Tclose(type);
    TRY(has_members && coding_read(source->id, &table->pool, &source->coding, error));
    if (wants_dates(table, source))
        TRY(coding_read_time(source->id, table->path, column->name, &source->coding, error));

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
    for (int k = 0; k < table->n_selected; k++)
        TRY(check_obstacle(table, table_selected(table, k), error));
    for (int k = 0; k < table->n_selected; k++) {
        const TableColumn *column = table_selected(table, k);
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

/* Selects the rows in source->space, and gives their shape. */
static bool select_rows(const OpenDataset *source, Span rows, hsize_t count[H5S_MAX_RANK]) {
    hsize_t start[H5S_MAX_RANK] = {0};
    for (int axis = 0; axis < source->rank; axis++)
        count[axis] = 1;
    start[source->along] = rows.first;
    count[source->along] = rows.count;
    start[source->across] = source->low;
    count[source->across] = source->high - source->low + 1;
    return H5Sselect_hyperslab(source->space, H5S_SELECT_SET, start, NULL, count, NULL) >= 0;
}

/* In the file's order, and for 64-bit integers still their bits. */
static bool read_slab(const Table *table, const OpenDataset *source, Span rows, double *values,
                      Error *error) {
    hsize_t count[H5S_MAX_RANK];
    const bool selected = select_rows(source, rows, count);
    const hid_t types[] = {H5T_NATIVE_DOUBLE, H5T_NATIVE_INT64, H5T_NATIVE_UINT64};
    const hid_t memory = H5Screate_simple(source->rank, count, NULL);
    const bool ok = selected && H5Dread(source->id, types[source->coding.storage], memory,
                                        source->space, H5P_DEFAULT, values) >= 0;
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
            const int own = table->selected[k] - source->first_column - source->low;
            const double *from = self->transposed + own * (source->along ? part.count : 1);
            double *to = values + k * stride + done;
            for (int64_t i = 0; i < part.count; i++)
                memcpy(to + i, from + i * (source->along ? 1 : width), sizeof *to);
        }
    }
    return true;
}

static bool refuse_value(const Table *table, int selected, int64_t row, double value,
                         const char *cause, Error *error) {
    return BAD_INPUT(error, "%s: row %" PRId64 ": column '%s': %g %s", table->path, row + 1,
                     table_selected(table, selected)->name, value, cause);
}

static bool decode(Table *table, const OpenDataset *source, int selected, Span rows, double *values,
                   Error *error) {
    TableColumn *column = table_selected(table, selected);
    if (column->is_typed && column->kind == COLUMN_NUMBER && column->likely != COLUMN_NUMBER)
        return BAD_INPUT(error, "%s: column '%s' holds labels or dates, where numbers are needed",
                         table->path, column->name);
    if (source->is_text)
        return (select_rows(source, rows, (hsize_t[H5S_MAX_RANK]){0}) ||
                FAILED(error, "cannot read %s", table->path)) &&
               labels_read_strings(table, column, source->id, source->space, rows, values, error);
    const int64_t bad = coding_apply(&source->coding, values, rows.count);
    if (bad < rows.count)
        return refuse_value(table, selected, rows.first + bad, values[bad],
                            "is an integer that a double cannot hold exactly; subtract an "
                            "origin, or store the column as floating point",
                            error);
    const bool ordinary = table_values_are_ordinary(values, rows.count);
    for (int64_t i = 0; !ordinary && i < rows.count; i++)
        if (fabs(values[i]) > MAX_CELL_VALUE)
            return refuse_value(table, selected, rows.first + i, values[i],
                                "is infinite, or past the limit of 1e100 in size", error);
    if (column->kind == COLUMN_DATE && !source->coding.is_time)
        return labels_read_stamps(table, column, values, rows.count, error);
    return column->kind != COLUMN_CATEGORY ||
           labels_code_numbers(table, column, &source->members, source->coding.is_time, values,
                               rows.count, error);
}

bool hdf5_read_span(Table *table, Span rows, double *values, int64_t stride, Error *error) {
    const Hdf5Table *self = table->hdf5;
    keep_quiet();
    for (int s = 0; s < self->n_sources && rows.count > 0; s++) {
        const OpenDataset *source = &self->sources[s];
        const Span stored = {rows.first, MAX(0, MIN(rows.count, source->n_stored - rows.first))};
        TRY(source->is_text || stored.count == 0 ||
            read_source(table, source, stored, values, stride, error));
        for (int k = source->first_selected; k >= 0; k = self->next_selected[k]) {
            TRY(stored.count == 0 || decode(table, source, k, stored, values + k * stride, error));
            for (int64_t i = stored.count; i < rows.count; i++)
                values[k * stride + i] = NAN;
        }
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

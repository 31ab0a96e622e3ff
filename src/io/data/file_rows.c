#include "io/data/file_rows.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <xxhash.h>

enum {
    SLAB_VALUES = 1 << 16, /* small enough to stay in cache over the passes of one slab */
    MOST_HELD_HDF5 = 64 << 20,
};

static int width_of(const FileRows *rows) {
    return rows->source.n_inputs + 1 + rows->weighted;
}

bool file_rows_open(const char *path, const LineRange *lines, const MissingCodes *missing,
                    int64_t memory, FileRows *rows, Error *error) {
    *rows = (FileRows){.memory = memory, .missing = *missing, .loaded = -1};
    TRY(table_open(path, lines, &rows->table, error));
    rows->table->missing = *missing;
    rows->row_word = table_row_word(rows->table);
    return true;
}

void file_rows_free(FileRows *rows) {
    table_close(rows->table);
    rows->table = NULL;
    pool_release(&rows->pool);
    if (rows->held_is_shared)
        rows->held.values = NULL;
    held_free(&rows->held);
}

static bool refuse_memory(const char *path, int64_t memory, Error *error) {
    return BAD_INPUT(error,
                     "%s: its rows need more than the %" PRId64 " MB of memory that can be spared "
                     "here; use fewer columns or a larger node, or convert it to HDF5, which is "
                     "read in slabs",
                     path, memory / 1000000);
}

bool file_rows_check_memory(FileRows *rows, const char *path, int64_t bytes, Error *error) {
    rows->most_bytes = MAX(rows->most_bytes, bytes);
    return rows->memory == 0 || bytes <= rows->memory || refuse_memory(path, rows->memory, error);
}

static bool allocate_slab(FileRows *rows, Error *error) {
    pool_release(&rows->pool);
    rows->loaded = -1;
    const int n_inputs = rows->source.n_inputs;
    rows->slab = row_block_create(&rows->pool, MAX(16, SLAB_VALUES / (n_inputs + 2)), n_inputs);
    rows->lines = POOL_NEW(&rows->pool, int64_t, rows->slab.capacity);
    TRY(succeeded(pool_status(&rows->pool), error));
    for (int64_t i = 0; i < rows->slab.capacity; i++)
        rows->slab.weights[i] = 1;
    rows->n_slabs = divide_up(rows->n_raw, rows->slab.capacity);
    rows->slabs = POOL_NEW(&rows->pool, Slab, rows->n_slabs + 1);
    return succeeded(pool_status(&rows->pool), error);
}

static bool read_text(FileRows *rows, Error *error) {
    TableBlock block = {rows->slab.capacity, rows->slab.x, rows->lines, 0};
    const char *path = rows->table->path;
    rows->held.width = width_of(rows);
    do {
        TRY(table_read(rows->table, &block, error));
        if (!held_append(&rows->held, block.values, block.capacity, block.lines, block.n_rows,
                         error))
            return refuse_memory(path, held_bytes(&rows->held), error);
        TRY(file_rows_check_memory(rows, path, held_bytes(&rows->held), error));
    } while (block.n_rows == block.capacity);
    rows->n_raw = rows->held.n_rows;
    return allocate_slab(rows, error);
}

bool file_rows_expect(FileRows *rows, int column, const Column *known, Error *error) {
    TRY(table_expect(rows->table, column, known->kind, known->levels, error));
    rows->table->columns[column].missing_limit = known->missing_limit;
    if (known->kind == COLUMN_CATEGORY)
        rows->table->columns[column].levels->most = known->levels.count;
    return true;
}

bool file_rows_select(FileRows *rows, const int *columns, int n_inputs, bool weighted,
                      Error *error) {
    rows->source.n_inputs = n_inputs;
    rows->weighted = weighted;
    rows->n_raw = rows->table->columns[columns[0]].n_rows;
    if (weighted) /* no weight is negative */
        rows->table->columns[columns[n_inputs + 1]].missing_limit = 0;
    TRY(table_select(rows->table, columns, width_of(rows), error));
    TRY(allocate_slab(rows, error));
    return rows->table->hdf5 || read_text(rows, error);
}

bool file_rows_keep_columns(FileRows *rows, const bool *keep, Error *error) {
    Table *table = rows->table;
    const int width = table->n_selected;
    table->n_selected = 0;
    for (int k = 0; k < width; k++)
        if (keep[k])
            table->selected[table->n_selected++] = table->selected[k];
    rows->source.n_inputs -= width - table->n_selected;
    if (table->text)
        held_keep_columns(&rows->held, keep);
    else
        TRY(hdf5_select(table, error));
    return allocate_slab(rows, error);
}

bool file_rows_read_raw(FileRows *rows, int64_t index, int64_t *n_rows, Error *error) {
    const int64_t size = rows->slab.capacity;
    const Span span = {index * size, MIN(size, rows->n_raw - index * size)};
    *n_rows = span.count;
    rows->loaded = -1;
    for (int64_t i = 0; i < span.count; i++)
        rows->lines[i] = span.first + i + 1;
    if (rows->table->hdf5) {
        TRY(hdf5_read_span(rows->table, span, rows->slab.x, size, error));
    } else {
        held_read(&rows->held, span, rows->slab.x, size, width_of(rows));
        for (int64_t i = 0; i < span.count; i++)
            rows->lines[i] = held_line(&rows->held, span.first + i);
    }
    table_blank_codes(rows->table, rows->slab.x, size, span.count);
    return true;
}

static void list_row(ListedRows *list, int64_t line) {
    if (list->count < LISTED_LINES)
        list->lines[list->count] = line;
    list->count++;
}

static bool is_all_usable(const FileRows *rows, int64_t n_rows) {
    for (int c = 0; c <= rows->source.n_inputs; c++)
        if (!table_values_are_ordinary(rows->slab.x + c * rows->slab.capacity, n_rows))
            return false;
    for (int64_t i = 0; rows->weighted && i < n_rows; i++)
        if (!(rows->slab.weights[i] > 0))
            return false;
    return true;
}

static bool refuse_weight(const FileRows *rows, int64_t i, const char *noun, const char *cause,
                          Error *error) {
    const Table *table = rows->table;
    return BAD_INPUT(error, "%s:%s%" PRId64 ": column '%s': the %s %g %s", table->path,
                     table->hdf5 ? " row " : "", rows->lines[i],
                     table_selected(table, width_of(rows) - 1)->name, noun, rows->slab.weights[i],
                     cause);
}

static bool weigh_by_sigma(FileRows *rows, int64_t n_rows, Error *error) {
    for (int64_t i = 0; i < n_rows; i++) {
        if (!isnan(rows->slab.weights[i]) && isnan(weight_of_sigma(rows->slab.weights[i])))
            return refuse_weight(rows, i, "standard error", SIGMA_FAULT, error);
        rows->slab.weights[i] = weight_of_sigma(rows->slab.weights[i]);
    }
    return true;
}

static void count_gaps(const FileRows *rows, int64_t i, LeftOut *left_out) {
    const RowBlock *slab = &rows->slab;
    const bool is_lone = !isnan(slab->t[i]) && !isnan(slab->weights[i]);
    left_out->n_lone += is_lone;
    int n_gaps = 0, last = 0;
    for (int c = 0; c < width_of(rows); c++) {
        if (!isnan(slab->x[c * slab->capacity + i]))
            continue;
        left_out->gaps[c]++;
        left_out->lone_gaps[c] += is_lone;
        n_gaps++;
        last = c;
    }
    left_out->sole_gaps[last] += n_gaps == 1;
}

static bool drop_unusable(FileRows *rows, int64_t *n_rows, LeftOut *left_out, Error *error) {
    const RowBlock *slab = &rows->slab;
    const int width = width_of(rows);
    int64_t n_kept = 0;
    for (int64_t i = 0; i < *n_rows; i++) {
        if (slab->weights[i] < 0)
            return refuse_weight(rows, i, "weight", "is negative", error);
        int gap = 0;
        while (gap < width && !isnan(slab->x[gap * slab->capacity + i]))
            gap++;
        if (left_out->missing.count == 0)
            left_out->first_gap = gap;
        if (slab->weights[i] == 0 || gap < width) {
            list_row(slab->weights[i] == 0 ? &left_out->weightless : &left_out->missing,
                     rows->lines[i]);
            if (slab->weights[i] != 0 && left_out->gaps)
                count_gaps(rows, i, left_out);
            continue;
        }
        for (int c = 0; c < width; c++)
            slab->x[c * slab->capacity + n_kept] = slab->x[c * slab->capacity + i];
        rows->lines[n_kept++] = rows->lines[i];
    }
    *n_rows = n_kept;
    return true;
}

/* Closes up the block and `lines` over the rows that leave, and returns how many stay. */
static int64_t revision_apply(const Revision *revision, const RowBlock *block, int n_inputs,
                              int64_t *lines, int64_t n_rows) {
    for (int k = 0; k < revision->n_lines; k++)
        for (int64_t i = 0; i < n_rows; i++) {
            if (lines[i] != revision->lines[k])
                continue;
            const size_t rest = (size_t)(--n_rows - i);
            for (double *cell = block->x + i; cell < block->x + (n_inputs + 2) * block->capacity;
                 cell += block->capacity)
                memmove(cell, cell + 1, rest * sizeof *cell);
            memmove(lines + i, lines + i + 1, rest * sizeof *lines);
        }
    const TransformType *g = &transform_types[revision->transform];
    for (int64_t i = 0; revision->transform != TRANSFORM_NONE && i < n_rows; i++) {
        if (revision->reweighs)
            block->weights[i] = g->reweigh(block->t[i], block->weights[i]);
        block->t[i] = g->forward(block->t[i]);
    }
    return n_rows;
}

/* Leaves the usable rows of a slab in rows->slab. */
static bool sift_slab(FileRows *rows, int64_t index, LeftOut *left_out, int64_t *n_rows,
                      uint64_t *hash, Error *error) {
    TRY(file_rows_read_raw(rows, index, n_rows, error));
    if (rows->stand_in)
        memcpy(rows->slab.t, rows->stand_in + index * rows->slab.capacity,
               *n_rows * sizeof(double));
    TRY(!rows->has_sigma || !rows->weighted || weigh_by_sigma(rows, *n_rows, error));
    if (!is_all_usable(rows, *n_rows))
        TRY(drop_unusable(rows, n_rows, left_out, error));
    *hash = 0;
    for (int c = 0; c < width_of(rows) && rows->table->hdf5; c++)
        *hash = XXH3_64bits_withSeed(rows->slab.x + c * rows->slab.capacity,
                                     *n_rows * sizeof(double), *hash);
    *n_rows =
        revision_apply(&rows->revision, &rows->slab, rows->source.n_inputs, rows->lines, *n_rows);
    return true;
}

static bool report_change(const char *path, Error *error) {
    return FAILED(error, "%s changed while the job was reading it", path);
}

static int64_t count_usable(const FileRows *rows, int64_t index) {
    return rows->slabs[index + 1].first_usable - rows->slabs[index].first_usable;
}

static bool load_slab(FileRows *rows, int64_t index, Error *error) {
    if (index == rows->loaded)
        return true;
    LeftOut left_out = {0};
    int64_t n_rows = 0;
    uint64_t hash = 0;
    if (!sift_slab(rows, index, &left_out, &n_rows, &hash, error)) {
        error->code = EXIT_FAILED; /* this slab was good when it was indexed */
        return false;
    }
    if (n_rows != count_usable(rows, index) || hash != rows->slabs[index].hash)
        return report_change(rows->table->path, error);
    rows->loaded = index;
    return true;
}

/* Loads the slab of a usable row, and gives the part of it from that row on. */
static bool load_row(FileRows *rows, int64_t row, Span *rest, Error *error) {
    int64_t low = 0;
    for (int64_t high = rows->n_slabs - 1; low < high;) {
        const int64_t middle = (low + high) / 2;
        if (rows->slabs[middle + 1].first_usable <= row)
            low = middle + 1;
        else
            high = middle;
    }
    *rest = (Span){row - rows->slabs[low].first_usable, rows->slabs[low + 1].first_usable - row};
    return load_slab(rows, low, error);
}

static bool read_slabs(RowSource *source, Span span, RowBlock *block, Error *error) {
    FileRows *rows = (FileRows *)source;
    for (int64_t done = 0; done < span.count;) {
        Span rest;
        TRY(load_row(rows, span.first + done, &rest, error));
        const int64_t count = MIN(rest.count, span.count - done);
        row_block_copy(&rows->slab, (Span){rest.first, count}, source->n_inputs, block, done);
        done += count;
    }
    return true;
}

bool file_rows_sift(FileRows *rows, Survey *survey, LeftOut *left_out, Error *error) {
    TRY(survey_begin(survey, rows->source.n_inputs, error));
    *left_out = (LeftOut){.gaps = POOL_NEW(&survey->pool, int64_t, width_of(rows)),
                          .lone_gaps = POOL_NEW(&survey->pool, int64_t, width_of(rows)),
                          .sole_gaps = POOL_NEW(&survey->pool, int64_t, width_of(rows))};
    TRY(succeeded(pool_status(&survey->pool), error));
    for (int64_t index = 0; index < rows->n_slabs; index++) {
        int64_t n_rows = 0;
        TRY(sift_slab(rows, index, left_out, &n_rows, &rows->slabs[index].hash, error));
        rows->slabs[index + 1].first_usable = rows->slabs[index].first_usable + n_rows;
        survey_add(survey, &rows->slab, n_rows);
    }
    survey_end(survey);
    rows->source.n_rows = survey->n_rows;
    rows->source.read = read_slabs;
    return true;
}

void file_rows_adopt(FileRows *rows, HeldRows held, int n_inputs, bool weighted) {
    file_rows_free(rows);
    rows->held = held;
    rows->weighted = weighted;
    rows->source = held_source(&rows->held, n_inputs);
}

bool file_rows_settle(FileRows *rows, Error *error) {
    const int64_t most = MOST_HELD_HDF5 / (int)sizeof(double) / width_of(rows);
    return (rows->table->hdf5 && rows->source.n_rows > most) || file_rows_hold(rows, error);
}

bool file_rows_hold(FileRows *rows, Error *error) {
    const int width = width_of(rows);
    /* Text is packed in place: the usable rows never overtake the raw ones, nor outgrow them. */
    HeldRows usable = {
        .values = rows->held.values, .capacity = rows->held.capacity, .width = width};
    bool ok = true;
    for (int64_t index = 0; ok && index < rows->n_slabs; index++)
        ok = load_slab(rows, index, error) &&
             held_append(&usable, rows->slab.x, rows->slab.capacity, rows->lines,
                         count_usable(rows, index), error);
    rows->held.values = NULL;
    held_truncate(&usable, usable.n_rows);
    file_rows_adopt(rows, usable, rows->source.n_inputs, rows->weighted);
    return ok;
}

bool file_rows_line(FileRows *rows, int64_t row, int64_t *line, Error *error) {
    Span rest = {0};
    if (rows->table)
        TRY(load_row(rows, row, &rest, error));
    *line = rows->table ? rows->lines[rest.first] : held_line(&rows->held, row);
    return true;
}

static bool store_line_of(const LoadedRows *loaded, int64_t row, int64_t *line, Error *error) {
    return file_rows_line((FileRows *)loaded->source, row, line, error);
}

static bool revise_held(FileRows *rows, RowBlock *block, Revision revision, Error *error) {
    /* Packed in place, since the rows that stay never overtake those being read. */
    HeldRows kept = {
        .values = rows->held.values, .capacity = rows->held.capacity, .width = rows->held.width};
    enum { BLOCK = 256 };
    int64_t lines[BLOCK];
    bool ok = true;
    FOR_PARTS (span, ((Span){0, rows->source.n_rows}), MIN(BLOCK, block->capacity)) {
        held_read(&rows->held, span, block->x, block->capacity, kept.width);
        for (int64_t i = 0; i < span.count; i++)
            lines[i] = held_line(&rows->held, span.first + i);
        const int64_t count =
            revision_apply(&revision, block, rows->source.n_inputs, lines, span.count);
        ok = ok && held_append(&kept, block->x, block->capacity, lines, count, error);
    }
    rows->held.values = NULL;
    file_rows_adopt(rows, kept, rows->source.n_inputs, rows->weighted);
    return ok;
}

/* Long data take the revision whenever a slab is read. */
static bool store_revise(LoadedRows *loaded, Revision revision, Error *error) {
    FileRows *rows = (FileRows *)loaded->source;
    if (!rows->table)
        return revise_held(rows, &loaded->survey.block, revision, error) &&
               survey_source(&loaded->survey, &rows->source, error);
    if (revision.n_lines == 0) {
        rows->revision.transform = revision.transform;
        rows->revision.reweighs = revision.reweighs;
    } else {
        rows->revision = revision;
    }
    LeftOut left_out;
    return file_rows_sift(rows, &loaded->survey, &left_out, error);
}

static bool store_reserve(LoadedRows *loaded, int64_t bytes, Error *error) {
    FileRows *rows = (FileRows *)loaded->source;
    return file_rows_check_memory(rows, loaded->path, held_bytes(&rows->held) + bytes, error);
}

static bool store_replace(LoadedRows *loaded, HeldRows held, Error *error) {
    file_rows_adopt((FileRows *)loaded->source, held, loaded->source->n_inputs, true);
    return survey_source(&loaded->survey, loaded->source, error);
}

const RowStore file_rows_store = {store_line_of, store_revise, store_reserve, store_replace};

int64_t file_rows_reader_bytes(const FileRows *rows) {
    if (!rows->table)
        return 0;
    return hdf5_cache_bytes(rows->table) + rows->n_slabs * (int64_t)sizeof(Slab) +
           rows->slab.capacity * (rows->source.n_inputs + 3) * (int64_t)sizeof(double);
}

bool file_rows_reopen(const char *path, const Column *columns, const FileRows *shape,
                      const Slab *slabs, FileRows *rows, Error *error) {
    TRY(file_rows_open(path, NULL, &shape->missing, 0, rows, error));
    if (!rows->table->hdf5)
        return report_change(path, error);
    const int n_inputs = shape->source.n_inputs;
    int *selected = POOL_NEW(&rows->table->pool, int, width_of(shape));
    TRY(succeeded(pool_status(&rows->table->pool), error));
    for (int k = 0; k < width_of(shape); k++)
        TRY(table_require(rows->table, columns[k].name, &selected[k], error) &&
            file_rows_expect(rows, selected[k], &columns[k], error));
    rows->has_sigma = shape->has_sigma;
    rows->revision = shape->revision;
    TRY(file_rows_select(rows, selected, n_inputs, shape->weighted, error));
    if (rows->n_slabs != shape->n_slabs)
        return report_change(path, error);
    memcpy(rows->slabs, slabs, (rows->n_slabs + 1) * sizeof(Slab));
    rows->source = (RowSource){slabs[rows->n_slabs].first_usable, n_inputs, .read = read_slabs};
    return true;
}

/* Held rows go into a System V segment on each node. Unlike an MPI window, that does not depend on
 * the size of /dev/shm, takes its pages only as they are written, and goes away with the last rank
 * even if that is killed. A rank that cannot attach to it keeps a copy of its own. */
#include "cluster/share.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <unistd.h>

#include "cluster/message.h"
#include "cluster/world.h"
#include "io/config/config.h"
#include "io/data/file_rows.h"
#include "rows/generate.h"

enum { PIECE_BYTES = 16 << 20 };

static bool is_root(void) {
    return message_rank(MPI_COMM_WORLD) == 0;
}

/* Rank 0's array, which the others take from the pool. NULL on every rank if any runs out. */
static void *share_array(const void *items, int64_t count, size_t size, Pool *pool, Error *error) {
    void *shared = is_root() ? (void *)items : pool_take(pool, count, size);
    if (!world_agree(succeeded(pool_status(pool), error), error))
        return NULL;
    world_broadcast(shared, count * size);
    return shared;
}

static bool share_strings(const char ***strings, int count, Pool *pool, Error *error) {
    int64_t bytes = 0;
    const int n_own = is_root() && *strings ? count : 0;
    for (int i = 0; i < n_own; i++)
        bytes += (int64_t)strlen((*strings)[i]) + 1;
    world_broadcast(&bytes, sizeof bytes);
    char *text = POOL_NEW(pool, char, bytes), *end = text;
    const char **copies = POOL_NEW(pool, const char *, count);
    TRY(world_agree(succeeded(pool_status(pool), error), error));
    for (int i = 0; i < n_own; i++)
        end = stpcpy(end, (*strings)[i]) + 1;
    world_broadcast(text, bytes);
    for (int i = 0; i < count; i++, text += strlen(text) + 1)
        copies[i] = text;
    *strings = copies;
    return true;
}

static bool share_config(Config *config, Pool *pool, Error *error) {
    const char *own[] = {"", config->name ? config->name : ""}, **texts = own;
    TRY(world_agree(!is_root() || config_format(config, CONFIG_WHOLE, pool, &own[0], error),
                    error));
    TRY(share_strings(&texts, COUNT_OF(own), pool, error));
    TRY(world_agree(is_root() || config_parse(texts[0], texts[1], config, error), error));
    /* No key gives these. */
    world_broadcast(&config->lists_models, sizeof config->lists_models);
    world_broadcast(&config->is_heat, sizeof config->is_heat);
    world_broadcast(&config->component, sizeof config->component);
    return true;
}

static bool share_columns(Column **columns, int count, Pool *pool, Error *error) {
    const char **names = is_root() ? column_names(*columns, count, pool) : NULL;
    TRY(*columns = share_array(*columns, count, sizeof(Column), pool, error));
    TRY(share_strings(&names, count, pool, error));
    for (int c = 0; c < count; c++) {
        Column *column = &(*columns)[c];
        column->name = names[c];
        TRY(column->levels.count == 0 ||
            share_strings(&column->levels.items, column->levels.count, pool, error));
    }
    return true;
}

/* All of the dataset but its rows. */
static bool share_description(Dataset *dataset, Error *error) {
    world_broadcast(dataset, sizeof *dataset);
    if (!is_root()) {
        dataset->pool = (Pool){0};
        dataset->train = dataset->test = NULL;
        dataset->files[0] = dataset->files[1] = NULL;
    }
    Pool *pool = &dataset->pool;
    Column *target = &dataset->target;
    TRY(share_columns(&target, 1, pool, error));
    dataset->target = *target;
    if (dataset->n_terms > 0)
        TRY(dataset->term_scales = share_array(dataset->term_scales, dataset->n_terms,
                                               sizeof(marlik_scale), pool, error));
    return share_columns(&dataset->inputs, dataset->n_inputs, pool, error) &&
           share_strings(&dataset->notes.items, dataset->notes.count, pool, error);
}

static void *attach(int id, int flags) {
    void *address = id < 0 ? NULL : shmat(id, NULL, flags);
    return (intptr_t)address == -1 ? NULL : address;
}

/* Collective over a node: memory that its first rank may write and the others read, or NULL. */
static void *map_segment(MPI_Comm node, int64_t bytes) {
    struct {
        int id;
        pid_t creator;
    } segment = {-1, getpid()};
    void *address = NULL;
    const bool first = message_rank(node) == 0;
    if (first && message_n_ranks(node) > 1) {
        const int id = shmget(IPC_PRIVATE, bytes, 0600);
        address = attach(id, 0);
        if (id >= 0)
            shmctl(id, IPC_RMID, NULL); /* Linux still lets the others attach */
        segment.id = address ? id : -1;
    }
    message_broadcast(&segment, sizeof segment, 0, node);
    /* In a container of its own, a rank may know another segment by this id. */
    struct shmid_ds status;
    if (!first && segment.id >= 0 && shmctl(segment.id, IPC_STAT, &status) == 0 &&
        status.shm_cpid == segment.creator && (int64_t)status.shm_segsz == bytes)
        address = attach(segment.id, SHM_RDONLY);
    return address;
}

/* From the last rows to the first, so that rank 0 can give back its own copy as it goes. */
static void send_rows(HeldRows *own, double *values, int64_t n_rows, int width, MPI_Comm writers) {
    const int64_t row_bytes = width * (int64_t)sizeof(double);
    for (int64_t end = n_rows; end > 0;) {
        const int64_t first = MAX(0, end - divide_up(PIECE_BYTES, row_bytes));
        if (own) {
            memcpy(values + first * width, own->values + first * width, (end - first) * row_bytes);
            held_truncate(own, first);
        }
        message_broadcast(values + first * width, (end - first) * row_bytes, 0, writers);
        end = first;
    }
}

/* `shape` is a copy of rank 0's FileRows, so its pointers must not be followed. */
static bool share_held(FileRows *rows, const FileRows *shape, Error *error) {
    const int64_t n_rows = shape->held.n_rows, bytes = n_rows * shape->held.width * sizeof(double);
    MPI_Comm node = MPI_COMM_NULL, writers = MPI_COMM_NULL;
    MPI_CHECK(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
    double *segment = map_segment(node, bytes);
    const bool writes = !segment || message_rank(node) == 0;
    MPI_CHECK(MPI_Comm_free(&node));
    if (!is_root()) {
        const HeldRows held = {segment ? segment : malloc(bytes), n_rows,
                               .width = shape->held.width};
        file_rows_adopt(rows, held, shape->source.n_inputs, shape->weighted);
        rows->held_is_shared = segment != NULL;
    }
    if (!world_agree(rows->held.values || succeeded(MARLIK_NO_MEMORY, error), error)) {
        if (is_root() && segment)
            shmdt(segment);
        return false;
    }

    MPI_CHECK(MPI_Comm_split(MPI_COMM_WORLD, writes ? 0 : MPI_UNDEFINED, 0, &writers));
    const bool moves = is_root() && segment;
    if (writes) {
        send_rows(moves ? &rows->held : NULL, moves ? segment : rows->held.values, n_rows,
                  shape->held.width, writers);
        MPI_CHECK(MPI_Comm_free(&writers));
    }
    if (moves) {
        free(rows->held.values);
        rows->held.values = segment;
        rows->held.n_rows = n_rows;
        rows->held_is_shared = true;
    }
    atomic_thread_fence(memory_order_release);
    message_barrier(MPI_COMM_WORLD);
    atomic_thread_fence(memory_order_acquire);
    return true;
}

static bool share_slabs(FileRows *rows, const FileRows *shape, const Dataset *dataset,
                        const char *path, Pool *pool, Error *error) {
    const int width = shape->source.n_inputs + 1 + shape->weighted;
    Column *columns = POOL_NEW(pool, Column, width);
    const Slab *slabs = share_array(rows->slabs, shape->n_slabs + 1, sizeof(Slab), pool, error);
    TRY(slabs);
    for (int k = 0; is_root() && k < width; k++) {
        columns[k] = k < dataset->n_inputs ? dataset->inputs[k] : (Column){0};
        columns[k].name = table_selected(rows->table, k)->name;
        columns[k].missing_limit = table_selected(rows->table, k)->missing_limit;
    }
    TRY(share_columns(&columns, width, pool, error));
    return world_agree(is_root() || file_rows_reopen(path, columns, shape, slabs, rows, error),
                       error);
}

static bool share_file(Dataset *dataset, bool is_test, const char *path, Pool *pool, Error *error) {
    if (!is_root())
        dataset->files[is_test] = POOL_NEW(&dataset->pool, FileRows, 1);
    TRY(world_agree(succeeded(pool_status(&dataset->pool), error), error));
    FileRows *rows = dataset->files[is_test], shape = *rows;
    *(is_test ? &dataset->test : &dataset->train) = &rows->source;
    world_broadcast(&shape, sizeof shape);
    TRY(shape.table ? share_slabs(rows, &shape, dataset, path, pool, error)
                    : share_held(rows, &shape, error));
    dataset->shared_bytes += rows->held_is_shared ? held_bytes(&rows->held) : 0;
    return true;
}

bool job_share(Job *job, Error *error) {
    if (message_n_ranks(MPI_COMM_WORLD) == 1)
        return true;
    LOCAL_POOL pool = {0};
    const DataConfig *data = &job->config.data;
    Dataset *dataset = &job->dataset;
    TRY(share_config(&job->config, &pool, error));
    TRY(share_description(dataset, error));
    if (dataset->generated)
        TRY(world_agree(is_root() ||
                            generate_sources(&data->generate, job->config.seed, dataset, error),
                        error));
    else
        TRY(share_file(dataset, false, data->file, &pool, error) &&
            (!data->test || share_file(dataset, true, data->test, &pool, error)));
    if (dataset->n_groups > 0)
        TRY(dataset->groups = share_array(dataset->groups, dataset->train->n_rows,
                                          sizeof *dataset->groups, &dataset->pool, error));
    return world_agree(is_root() || grid_create(&job->config, dataset, &job->grid, error), error);
}

void job_unshare(Job *job) {
    for (size_t i = 0; i < COUNT_OF(job->dataset.files); i++) {
        FileRows *rows = job->dataset.files[i];
        if (rows && rows->held_is_shared && rows->held.values) {
            shmdt(rows->held.values);
            rows->held.values = NULL;
        }
    }
}

#include "cluster/memory.h"

#include "cluster/message.h"
#include "io/data/file_rows.h"

static int64_t common_bytes(const Dataset *dataset) {
    const FileRows *files[] = {(FileRows *)dataset->train, (FileRows *)dataset->test};
    int64_t bytes = 0;
    for (size_t i = 0; i < COUNT_OF(files) && !dataset->generated; i++)
        bytes += files[i] && files[i]->held_is_shared ? held_bytes(&files[i]->held) : 0;
    return bytes;
}

void memory_agree(const Job *job, Machine *machine) {
    MPI_Comm node;
    MPI_CHECK(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
    const MemoryLimit limit =
        memory_of_rank(&job->config.resources, message_n_ranks(node), common_bytes(&job->dataset));
    int64_t least[] = {limit.bytes, !memory_has_huge_pages("")};
    MPI_CHECK(MPI_Comm_free(&node));
    MPI_CHECK(MPI_Allreduce(MPI_IN_PLACE, least, 2, MPI_INT64_T, MPI_MIN, MPI_COMM_WORLD));
    machine->memory = least[0];
    machine->huge_pages = !least[1];
}

#include "cluster/memory.h"

#include "cluster/message.h"

void memory_agree(const Job *job, Machine *machine) {
    MPI_Comm node;
    MPI_CHECK(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
    const MemoryLimit limit =
        memory_of_rank(&job->config.resources, message_n_ranks(node), job->dataset.shared_bytes);
    int64_t least[] = {limit.bytes, !memory_has_huge_pages("")};
    MPI_CHECK(MPI_Comm_free(&node));
    MPI_CHECK(MPI_Allreduce(MPI_IN_PLACE, least, 2, MPI_INT64_T, MPI_MIN, MPI_COMM_WORLD));
    machine->memory = least[0];
    machine->memory_source = limit.is_own ? limit.source : NULL;
    machine->huge_pages = !least[1];
}

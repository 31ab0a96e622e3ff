#include "cluster/memory.h"

#include <mpi.h>

static bool count_ranks_on_node(int *count) {
    MPI_Comm node;
    TRY(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node) ==
        MPI_SUCCESS);
    const bool counted = MPI_Comm_size(node, count) == MPI_SUCCESS;
    return MPI_Comm_free(&node) == MPI_SUCCESS && counted;
}

bool memory_agree(const Resources *resources, int64_t *bytes, Error *error) {
    int ranks_on_node = 1;
    if (!count_ranks_on_node(&ranks_on_node))
        return FAILED(error, "MPI cannot tell which ranks share a node");
    const int64_t mine = memory_of_rank(resources, ranks_on_node).bytes;
    if (MPI_Allreduce(&mine, bytes, 1, MPI_INT64_T, MPI_MIN, MPI_COMM_WORLD) != MPI_SUCCESS)
        return FAILED(error, "the ranks cannot agree on their memory");
    return true;
}

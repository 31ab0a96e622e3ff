#include "cluster/world.h"

#include <stdio.h>
#include <string.h>

#include "cluster/message.h"
#include "cluster/tuning.h"

World world_start(void) {
    tune_process();
    int level = MPI_THREAD_SINGLE, length = 0;
    MPI_CHECK(MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level));
    message_catch_errors();
    World world = {.rank = message_rank(MPI_COMM_WORLD),
                   .n_ranks = message_n_ranks(MPI_COMM_WORLD),
                   .threads_may_communicate = level == MPI_THREAD_MULTIPLE};
    char library[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    MPI_CHECK(MPI_Get_library_version(library, &length));
    (void)snprintf(world.library, sizeof world.library, "%.*s", (int)strcspn(library, ",\n"),
                   library);
    return world;
}

void world_finish(void) {
    MPI_CHECK(MPI_Finalize());
}

bool world_agree(bool ok, Error *error) {
    return message_agree(ok, MPI_COMM_WORLD, error);
}

void world_broadcast(void *bytes, int64_t length) {
    message_broadcast(bytes, length, 0, MPI_COMM_WORLD);
}

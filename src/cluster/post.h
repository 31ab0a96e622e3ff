/* Letters between the ranks of MPI_COMM_WORLD. Nothing here blocks, so a slow transfer or a busy
 * peer holds up no other letter. */
#pragma once

#include "stage/task.h"

typedef enum {
    LETTER_TASK,    /* to a worker, with its input */
    LETTER_DISMISS, /* to a worker: there are no more */
    LETTER_OUTPUT,  /* to rank 0 */
    LETTER_FAILURE, /* to rank 0 */
    LETTER_SIGNAL,  /* to rank 0: this worker was asked to stop */
} LetterKind;

typedef struct {
    LetterKind kind;
    int peer; /* who it is for, or once received who sent it */
    Task task;
    Payload payload;
    double seconds; /* OUTPUT: that the task took */
    int signal;     /* SIGNAL */
    Error error;    /* FAILURE; last, since it travels with no other kind */
} Letter;

typedef struct Post Post;

bool post_create(Post **post, Error *error);

/* Waits for what was sent to leave, so its receivers must still be polling. */
void post_free(Post *post);

/* Collective, in place of post_free at an early end: discards the letters that are under way, since
 * MPI_Finalize requires every request to be complete. */
void post_abandon(Post *post);

/* Takes the payload over, also on failure. */
bool post_send(Post *post, const Letter *letter, Error *error);

/* Moves the transfers on. If a whole letter has come, the caller now owns its payload. A letter
 * with no payload may overtake others. */
bool post_poll(Post *post, Letter *letter, bool *arrived, Error *error);

/* Payload bytes on their way, in or out. */
int64_t post_bytes_in_transit(const Post *post);

/* Whether so much is on its way out that more should wait, to bound the sender's memory. */
bool post_is_full(const Post *post);

/* A letter travels as the struct itself, followed by its payload in chunks. All open requests stand
 * in one array, so that a poll is one MPI call. */
#include "cluster/post.h"

#include <stddef.h>
#include <stdlib.h>

#include "base/clock.h"
#include "cluster/message.h"

enum {
    TAG_LETTER = 101,
    TAG_PAYLOAD = 102,
};

typedef enum { INWARD, OUTWARD } Direction;

typedef struct Transfer {
    struct Transfer *next; /* among those that have arrived */
    Direction direction;
    int64_t n_open; /* requests */
    Letter letter;
} Transfer;

struct Post {
    MPI_Request listener; /* for the next letter from anyone */
    Letter incoming;
    MPI_Request *requests;
    Transfer **owners; /* of each request */
    int *completed;
    int n_requests, capacity;
    Transfer *first_arrived, *last_arrived;
    int64_t bytes[2]; /* by Direction */
    int64_t n_unread; /* letters sent less letters received: 0 over all ranks once all have come */
    bool has_lost_letter; /* for want of memory */
};

static int64_t payload_bytes(const Transfer *transfer) {
    return transfer->letter.payload.count * (int64_t)sizeof(double);
}

bool post_create(Post **post, Error *error) {
    *post = calloc(1, sizeof **post);
    if (!*post)
        return succeeded(MARLIK_NO_MEMORY, error);
    (*post)->listener = MPI_REQUEST_NULL;
    return true;
}

static bool reserve(Post *post, int64_t n_more) {
    if (post->n_requests + n_more <= post->capacity)
        return true;
    const size_t capacity = 2 * (size_t)(post->n_requests + n_more);
    MPI_Request *requests = realloc(post->requests, capacity * sizeof(MPI_Request));
    post->requests = requests ? requests : post->requests;
    Transfer **owners = realloc(post->owners, capacity * sizeof(Transfer *));
    post->owners = owners ? owners : post->owners;
    int *completed = realloc(post->completed, capacity * sizeof(int));
    post->completed = completed ? completed : post->completed;
    TRY(requests && owners && completed);
    post->capacity = (int)capacity;
    return true;
}

static MPI_Request *add_request(Post *post, Transfer *owner) {
    owner->n_open++;
    post->owners[post->n_requests] = owner;
    return &post->requests[post->n_requests++];
}

static void add_arrived(Post *post, Transfer *transfer) {
    *(post->first_arrived ? &post->last_arrived->next : &post->first_arrived) = transfer;
    post->last_arrived = transfer;
}

static bool start_transfer(Post *post, const Letter *letter, Direction direction, Error *error) {
    const int64_t chunk = message_chunk_bytes();
    const int64_t bytes = letter->payload.count * (int64_t)sizeof(double);
    Transfer *transfer =
        reserve(post, 1 + divide_up(bytes, chunk)) ? malloc(sizeof *transfer) : NULL;
    if (!transfer) {
        free(letter->payload.values);
        return succeeded(MARLIK_NO_MEMORY, error);
    }
    *transfer = (Transfer){.direction = direction, .letter = *letter};
    post->bytes[direction] += bytes;
    if (direction == OUTWARD) {
        const int length =
            letter->kind == LETTER_FAILURE ? sizeof(Letter) : offsetof(Letter, error);
        MPI_CHECK(MPI_Isend(&transfer->letter, length, MPI_BYTE, letter->peer, TAG_LETTER,
                            MPI_COMM_WORLD, add_request(post, transfer)));
    } else if (bytes <= 0)
        add_arrived(post, transfer);
    for (int64_t at = 0; at < bytes; at += chunk) {
        char *start = (char *)letter->payload.values + at;
        const int length = (int)MIN(chunk, bytes - at);
        MPI_Request *request = add_request(post, transfer);
        if (direction == OUTWARD)
            MPI_CHECK(MPI_Isend(start, length, MPI_BYTE, letter->peer, TAG_PAYLOAD, MPI_COMM_WORLD,
                                request));
        else
            MPI_CHECK(MPI_Irecv(start, length, MPI_BYTE, letter->peer, TAG_PAYLOAD, MPI_COMM_WORLD,
                                request));
    }
    return true;
}

bool post_send(Post *post, const Letter *letter, Error *error) {
    TRY(start_transfer(post, letter, OUTWARD, error));
    post->n_unread++;
    return true;
}

/* Starts to receive the payloads of announced letters, until TRANSIT_BYTES are under way. */
static bool open_letters(Post *post, Error *error) {
    Letter *letter = &post->incoming;
    while (post->bytes[INWARD] < TRANSIT_BYTES) {
        if (post->listener == MPI_REQUEST_NULL)
            MPI_CHECK(MPI_Irecv(letter, sizeof *letter, MPI_BYTE, MPI_ANY_SOURCE, TAG_LETTER,
                                MPI_COMM_WORLD, &post->listener));
        int done = 0;
        MPI_Status status;
        MPI_CHECK(MPI_Test(&post->listener, &done, &status));
        if (!done)
            break;
        letter->peer = status.MPI_SOURCE;
        letter->payload.values = NULL;
        if ((letter->payload.count > 0 &&
             !payload_create(&letter->payload, letter->payload.count, error)) ||
            !start_transfer(post, letter, INWARD, error)) {
            post->has_lost_letter = true;
            return false;
        }
    }
    return true;
}

static void discard(Post *post, Transfer *transfer) {
    post->bytes[transfer->direction] -= payload_bytes(transfer);
    free(transfer->letter.payload.values);
    free(transfer);
}

static void advance(Post *post) {
    int n_completed = 0;
    if (post->n_requests > 0)
        MPI_CHECK(MPI_Testsome(post->n_requests, post->requests, &n_completed, post->completed,
                               MPI_STATUSES_IGNORE));
    if (n_completed <= 0)
        return;
    for (int i = 0; i < n_completed; i++) {
        Transfer *transfer = post->owners[post->completed[i]];
        if (--transfer->n_open > 0)
            continue;
        if (transfer->direction == INWARD)
            add_arrived(post, transfer);
        else
            discard(post, transfer);
    }
    int n_open = 0;
    for (int i = 0; i < post->n_requests; i++)
        if (post->requests[i] != MPI_REQUEST_NULL) {
            post->requests[n_open] = post->requests[i];
            post->owners[n_open++] = post->owners[i];
        }
    post->n_requests = n_open;
}

bool post_poll(Post *post, Letter *letter, bool *arrived, Error *error) {
    if (!post->first_arrived) {
        TRY(open_letters(post, error));
        advance(post);
    }
    Transfer *transfer = post->first_arrived;
    *arrived = transfer != NULL;
    if (transfer) {
        post->first_arrived = transfer->next;
        post->bytes[INWARD] -= payload_bytes(transfer);
        post->n_unread--;
        *letter = transfer->letter;
        free(transfer);
    }
    return true;
}

int64_t post_bytes_in_transit(const Post *post) {
    return post->bytes[INWARD] + post->bytes[OUTWARD];
}

bool post_is_full(const Post *post) {
    return post->bytes[OUTWARD] >= TRANSIT_BYTES;
}

void post_abandon(Post *post) {
    enum { UNREAD, FAILURES };
    int64_t sums[2];
    do {
        Letter letter;
        Error error;
        bool arrived = false;
        while (post_poll(post, &letter, &arrived, &error) && arrived)
            payload_free(&letter.payload);
        const int64_t own[] = {[UNREAD] = post->n_unread, [FAILURES] = post->has_lost_letter};
        MPI_CHECK(MPI_Allreduce(own, sums, 2, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD));
    } while (sums[UNREAD] > 0 && sums[FAILURES] == 0);
    if (sums[FAILURES] == 0)
        post_free(post);
}

void post_free(Post *post) {
    if (!post)
        return;
    if (post->listener != MPI_REQUEST_NULL) {
        MPI_CHECK(MPI_Cancel(&post->listener));
        message_wait(&post->listener);
    }
    for (advance(post); post->n_requests > 0; advance(post))
        clock_sleep(message_pause(0));
    for (Transfer *transfer; (transfer = post->first_arrived);) {
        post->first_arrived = transfer->next;
        discard(post, transfer);
    }
    free(post->requests);
    free(post->owners);
    free(post->completed);
    free(post);
}

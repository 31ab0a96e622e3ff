#include "check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/checkpoint/checkpoint.h"
#include "stage/task.h"

enum { HEADER_BYTES = 56, RECORD_BYTES = 48, N_SMALL = 3 };

static const char path[] = "out.checkpoint";
static const Identity ours = {"0123456789abcdef0123456789abcdef"};
static const int64_t small_counts[N_SMALL] = {2, 0, 3};

static int enter_folder(void **state) {
    char folder[] = "/tmp/marlik-test-XXXXXX";
    Error error;
    Claim *claim = NULL;
    const bool ok = mkdtemp(folder) && chdir(folder) == 0 && claim_take("out", 1, &claim, &error);
    *state = claim;
    return !ok;
}

static int leave_folder(void **state) {
    claim_release(*state);
    (void)unlink(path);
    char folder[64];
    return !getcwd(folder, sizeof folder) || rmdir(folder) != 0;
}

static int64_t file_size(void) {
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : -1;
}

static void put_file(const void *bytes, size_t length) {
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, length, file), length);
    assert_int_equal(fclose(file), 0);
}

static CheckpointHeader inspect(void) {
    CheckpointHeader header;
    Error error;
    assert_true(checkpoint_inspect(path, &header, &error));
    return header;
}

static Checkpoint *open_ours(const Claim *claim, int grouped_from) {
    const CheckpointHeader header = {.format = 1, .identity = ours, .grouped_from = grouped_from};
    Checkpoint *checkpoint = NULL;
    Error error;
    assert_true(checkpoint_open(path, 0, &header, claim, &checkpoint, &error));
    return checkpoint;
}

/* Opens the file and checks its records against `counts`. Record i holds i, i + 0.5, i + 1, ... */
static Checkpoint *reopen(const Claim *claim, int grouped_from, const int64_t *counts, int *n_found,
                          int64_t *lost_bytes) {
    Checkpoint *checkpoint = open_ours(claim, grouped_from);
    Error error;
    for (int i = 0;; i++) {
        Record record;
        bool found = false;
        assert_true(checkpoint_read(checkpoint, &record, &found, lost_bytes, &error));
        *n_found = i;
        if (!found)
            return checkpoint;
        assert_memory_equal(&record.task, (&(Task){7, 1, 5, i}), sizeof(Task));
        assert_int_equal(record.layout, 100 + i);
        assert_int_equal(record.output.count, counts[i]);
        for (int64_t j = 0; j < counts[i]; j++)
            assert_close(record.output.values[j], i + 0.5 * j, 0);
        payload_free(&record.output);
    }
}

/* Adds the records that the file lacks, and returns how many it had. */
static int complete(const Claim *claim, int grouped_from, const int64_t *counts, int n_records) {
    int n_found = 0;
    int64_t lost_bytes = 0;
    Checkpoint *checkpoint = reopen(claim, grouped_from, counts, &n_found, &lost_bytes);
    Error error;
    for (int i = n_found; i < n_records; i++) {
        Record record = {.task = {7, 1, 5, i}, .layout = 100 + i};
        assert_true(payload_create(&record.output, counts[i], &error));
        for (int64_t j = 0; j < counts[i]; j++)
            record.output.values[j] = i + 0.5 * j;
        assert_true(checkpoint_add(checkpoint, &record, &error));
        assert_true(i % 2 || checkpoint_save(checkpoint, &error));
        payload_free(&record.output);
    }
    assert_true(checkpoint_sync(checkpoint, &error));
    checkpoint_close(checkpoint);
    return n_found;
}

/* The small records as format 1 stores them on a little-endian machine, with grouped_from 500. */
static const char format_1[] =
    "\x6d\x61\x72\x6c\x69\x6b\x63\x70\x01\x00\x00\x00\x30\x31\x32\x33\x34\x35\x36\x37"
    "\x38\x39\x61\x62\x63\x64\x65\x66\x30\x31\x32\x33\x34\x35\x36\x37\x38\x39\x61\x62"
    "\x63\x64\x65\x66\xf4\x01\x00\x00\x54\x88\x45\x47\x26\x01\x7e\xcb\x07\x00\x00\x00"
    "\x01\x00\x05\x00\x00\x00\x00\x00\x00\x00\x00\x00\x64\x00\x00\x00\x00\x00\x00\x00"
    "\x02\x00\x00\x00\x00\x00\x00\x00\xd2\xd3\xb7\x5f\x0f\xc1\x08\x9e\x1c\x34\x02\x3d"
    "\x22\xaf\x88\xa6\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\xe0\x3f"
    "\x07\x00\x00\x00\x01\x00\x05\x00\x01\x00\x00\x00\x00\x00\x00\x00\x65\x00\x00\x00"
    "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\xc2\x94\xd3\x38\x05\x80\x06\x2d"
    "\x90\xc2\xb3\xc0\xfb\x4c\x2b\xa2\x07\x00\x00\x00\x01\x00\x05\x00\x02\x00\x00\x00"
    "\x00\x00\x00\x00\x66\x00\x00\x00\x00\x00\x00\x00\x03\x00\x00\x00\x00\x00\x00\x00"
    "\x9f\x33\xee\xbd\xcc\x06\x82\xad\x39\xbd\x75\xf6\x7b\xa9\x56\xec\x00\x00\x00\x00"
    "\x00\x00\x00\x40\x00\x00\x00\x00\x00\x00\x04\x40\x00\x00\x00\x00\x00\x00\x08\x40";
enum { FORMAT_1_BYTES = sizeof format_1 - 1 };

static int whole_records_in(int64_t length) {
    int n = 0;
    for (length -= HEADER_BYTES; n < N_SMALL; n++)
        if ((length -= RECORD_BYTES + 8 * small_counts[n]) < 0)
            break;
    return n;
}

static void assert_file_is_format_1(void) {
    char bytes[FORMAT_1_BYTES + 1];
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    assert_int_equal(fread(bytes, 1, sizeof bytes, file), FORMAT_1_BYTES);
    assert_int_equal(fclose(file), 0);
    assert_memory_equal(bytes, format_1, FORMAT_1_BYTES);
}

static void a_cut_at_any_byte_costs_only_the_tail(void **state) {
    for (int length = 0; length <= FORMAT_1_BYTES; length++) {
        put_file(format_1, (size_t)length);
        assert_int_equal(inspect().state,
                         length < HEADER_BYTES ? CHECKPOINT_ABSENT : CHECKPOINT_READABLE);
        assert_int_equal(complete(*state, 500, small_counts, N_SMALL), whole_records_in(length));
        assert_file_is_format_1();
    }
}

static void a_flipped_bit_is_never_read_as_data(void **state) {
    for (int at = 0; at < FORMAT_1_BYTES; at++) {
        char bytes[FORMAT_1_BYTES];
        memcpy(bytes, format_1, sizeof bytes);
        bytes[at] = (char)(bytes[at] ^ (1 << at % 8));
        put_file(bytes, sizeof bytes);
        if (at < HEADER_BYTES) {
            assert_int_equal(inspect().state,
                             at > 8 && at < 12 ? CHECKPOINT_NEWER : CHECKPOINT_UNREADABLE);
            continue;
        }
        assert_int_equal(complete(*state, 500, small_counts, N_SMALL), whole_records_in(at));
        assert_file_is_format_1();
    }
}

static void records_of_any_size_come_back_in_order(void **state) {
    const int64_t counts[] = {1, 200000, 100000, 700000, 0, 262138, 262139, 5};
    assert_int_equal(complete(*state, 9, counts, 4), 0);
    assert_int_equal(complete(*state, 12, counts, 8), 4);
    assert_int_equal(complete(*state, 12, counts, 8), 8);
    assert_string_equal(inspect().identity.hex, ours.hex);
    assert_int_equal(inspect().grouped_from, 12);
}

static void a_tail_is_not_cut_without_the_claim(void **state) {
    put_file(format_1, HEADER_BYTES + 5); /* as if the new holder were in the middle of a write */
    Checkpoint *checkpoint = open_ours(*state, 500);
    assert_int_equal(unlink("out.claim"), 0);
    Record record;
    bool found = false;
    int64_t lost_bytes = 0;
    Error error;
    assert_false(checkpoint_read(checkpoint, &record, &found, &lost_bytes, &error));
    assert_int_equal(file_size(), HEADER_BYTES + 5);
    checkpoint_close(checkpoint);
}

static void no_file_is_made_without_records_or_without_the_claim(void **state) {
    assert_int_equal(complete(*state, 9, small_counts, 0), 0);
    assert_int_equal(file_size(), -1);
    Checkpoint *checkpoint = open_ours(*state, 9);
    Error error;
    assert_true(checkpoint_add(checkpoint, &(Record){0}, &error));
    assert_int_equal(unlink("out.claim"), 0);
    assert_false(checkpoint_save(checkpoint, &error));
    assert_int_equal(file_size(), -1);
    checkpoint_close(checkpoint);
}

static void every_stage_has_a_number_of_its_own(UNUSED_STATE) {
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        assert_int_equal(task_from_disk(task_to_disk((Task){.stage = (int16_t)stage})).stage,
                         stage);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, leave_folder)

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_stage_has_a_number_of_its_own),
        IN_FOLDER(a_cut_at_any_byte_costs_only_the_tail),
        IN_FOLDER(a_flipped_bit_is_never_read_as_data),
        IN_FOLDER(records_of_any_size_come_back_in_order),
        IN_FOLDER(a_tail_is_not_cut_without_the_claim),
        IN_FOLDER(no_file_is_made_without_records_or_without_the_claim),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

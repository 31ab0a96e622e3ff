#include "check.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "io/checkpoint/claim.h"

#define FOR_EVER 1e6 /* as a lease: a test that waited for it would hang */

static int enter_folder(UNUSED_STATE) {
    char folder[] = "/tmp/marlik-claim-XXXXXX";
    return !mkdtemp(folder) || chdir(folder) != 0;
}

/* Fails if a test leaves a file behind. */
static int leave_folder(UNUSED_STATE) {
    char folder[64];
    return !getcwd(folder, sizeof folder) || rmdir(folder) != 0;
}

static void claim_from_elsewhere(const char *path) {
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_true(fputs("another-boot/1 4242 17 node7\n", file) >= 0);
    assert_int_equal(fclose(file), 0);
}

static void take_and_release(double lease) {
    Claim *claim = NULL;
    Error error;
    assert_true(claim_take("out", lease, &claim, &error));
    assert_true(claim_check(claim, &error));
    claim_release(claim);
}

/* Returns it as a zombie. */
static pid_t killed_holder(void) {
    const pid_t child = fork();
    if (child == 0) {
        Claim *claim = NULL;
        Error error;
        if (claim_take("out", FOR_EVER, &claim, &error))
            (void)raise(SIGKILL);
        _Exit(1);
    }
    siginfo_t info;
    assert_int_equal(waitid(P_PID, (id_t)child, &info, WEXITED | WNOWAIT), 0);
    assert_int_equal(info.si_status, SIGKILL);
    return child;
}

static void a_killed_holder_blocks_nobody(UNUSED_STATE) {
    const pid_t first = killed_holder(), second = killed_holder();
    assert_int_equal(waitpid(second, NULL, 0), second);
    take_and_release(FOR_EVER);
    assert_int_equal(waitpid(first, NULL, 0), first);
}

static void a_silent_holder_elsewhere_loses_its_claim(UNUSED_STATE) {
    claim_from_elsewhere("out.claim");
    claim_from_elsewhere("out.claim~"); /* and so does one that died while taking over */
    const double start = clock_now();
    take_and_release(0.1);
    assert_true(clock_now() - start > 0.2);

    claim_from_elsewhere("out.claim");
    const struct timespec long_ago[2] = {{1, 0}, {1, 0}};
    assert_int_equal(utimensat(AT_FDCWD, "out.claim", long_ago, 0), 0);
    take_and_release(FOR_EVER);
}

static void a_holder_elsewhere_keeps_its_claim_by_touching_it(UNUSED_STATE) {
    Claim *first = NULL, *second = NULL;
    Error error;
    assert_true(claim_take("out", FOR_EVER, &first, &error));
    claim_from_elsewhere("out.claim"); /* the same file, which `first` goes on touching */
    assert_false(claim_take("out", 60, &second, &error));
    assert_int_equal(error.code, EXIT_BAD_INPUT);
    assert_non_null(strstr(error.message, "process 4242 on node7"));
    assert_false(claim_check(first, &error));
    claim_release(first);
    assert_int_equal(unlink("out.claim"), 0);
}

static void one_at_a_time_replaces_a_dead_holder(UNUSED_STATE) {
    enum { N_RIVALS = 8 };
    claim_from_elsewhere("out.claim");
    const struct timespec long_ago[2] = {{1, 0}, {1, 0}};
    assert_int_equal(utimensat(AT_FDCWD, "out.claim", long_ago, 0), 0);
    for (int i = 0; i < N_RIVALS; i++)
        if (fork() == 0) {
            Claim *claim = NULL;
            Error error;
            if (!claim_take("out", FOR_EVER, &claim, &error))
                _Exit(error.code != EXIT_BAD_INPUT);
            const bool alone = mkdir("inside", 0700) == 0;
            clock_sleep(0.02);
            const bool kept = claim_check(claim, &error) && rmdir("inside") == 0;
            claim_release(claim);
            _Exit(!alone || !kept);
        }
    for (int i = 0, status = -1; i < N_RIVALS; i++) {
        assert_true(wait(&status) > 0);
        assert_int_equal(status, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_killed_holder_blocks_nobody),
        cmocka_unit_test(a_silent_holder_elsewhere_loses_its_claim),
        cmocka_unit_test(a_holder_elsewhere_keeps_its_claim_by_touching_it),
        cmocka_unit_test(one_at_a_time_replaces_a_dead_holder),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}

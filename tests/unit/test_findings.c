/* Findings that jobs reach too seldom to be tested through them. */
#include "check.h"

#include <string.h>

#include "study/findings.h"

/* Two models, of which the first is the best. Returns the finding of that code, or NULL. */
static const Finding *derive(Summary *summary, double lead, const char *status, const char *code) {
    static const char *labels[] = {"small", "tuned"};
    const char *statuses[] = {status, "ok"};
    double evidence[] = {0, -lead};
    ModelColumn columns[] = {{"log_evidence", .numbers = evidence}, {"status", .texts = statuses}};
    const double ones[] = {1, 1};
    int order[] = {0, 1};
    *summary = (Summary){.facts = {.target = "t",
                                   .intercept = "flat",
                                   .n_rows = 50,
                                   .mean_weight = 1,
                                   .median_weight = 1},
                         .n_models = 2,
                         .n_columns = 2,
                         .columns = columns,
                         .label = labels,
                         .log_evidence = evidence,
                         .alpha = ones,
                         .beta = ones,
                         .order = order,
                         .constant_log_evidence = -20};
    findings_derive(summary);
    for (int i = 0; i < summary->n_findings; i++)
        if (strcmp(summary->findings[i].code, code) == 0)
            return &summary->findings[i];
    return NULL;
}

static void test_a_smaller_model_that_wins_from_behind(UNUSED_STATE) {
    Summary summary;
    const Finding *found = derive(&summary, -0.4, "ok", "simpler_choice");
    assert_non_null(found);
    assert_non_null(strstr(found->text, "tuned has 0.40 nats more"));
    assert_close(found->numbers[0], 1, 0);
    assert_close(found->numbers[1], 0.4, 0);
    pool_release(&summary.pool);
    assert_null(derive(&summary, -1e-9, "ok", "simpler_choice"));
    pool_release(&summary.pool);
}

static void test_a_search_that_did_not_converge(UNUSED_STATE) {
    Summary summary;
    const Finding *found =
        derive(&summary, 5, marlik_fit_status_name(MARLIK_FIT_NOT_CONVERGED), "not_converged");
    assert_non_null(found);
    assert_non_null(strstr(found->text, "did not converge"));
    pool_release(&summary.pool);
    assert_null(derive(&summary, 5, "ok", "not_converged"));
    pool_release(&summary.pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_smaller_model_that_wins_from_behind),
        cmocka_unit_test(test_a_search_that_did_not_converge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

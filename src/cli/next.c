#include "predict/next.h"

#include <limits.h>

#include "base/grow.h"
#include "cli/new_rows.h"
#include "cli/terminal.h"

typedef struct {
    NewRows rows; /* without a table, unless there is a file of candidates */
    CsvOutput output;
    Aim aim;
    int64_t count;
    Candidates candidates;
    double *cells; /* of those that were read, from malloc */
    RowTally incomplete;
    int chosen[MAX_NEXT_RUNS], n_chosen;
} Next;

static bool read_candidates(Next *next, Error *error) {
    NewRows *rows = &next->rows;
    Candidates *all = &next->candidates;
    const int64_t n_inputs = rows->facts.n_inputs;
    int64_t capacity = 0;
    *all = candidates_new(&rows->stored.pool, &rows->stored);
    TRY(succeeded(pool_status(&rows->stored.pool), error) &&
        new_rows_open_table(rows, false, error));
    while (rows->n_rows > 0) {
        if (all->count > INT_MAX - NEW_ROWS)
            return BAD_INPUT(error, "%s has over %d candidates", rows->data_path, all->count);
        TRY(GROW(next->cells, capacity, (all->count + rows->n_rows) * (n_inputs + 1), error));
        all->cells = next->cells;
        for (int row = 0; row < rows->n_rows; row++) {
            double *cells = candidate_row(all, all->count++);
            for (int64_t d = 0; d < n_inputs; d++)
                cells[d] = rows->x[d * NEW_ROWS + row];
            cells[n_inputs] = rows->weights ? rows->weights[row] : 0;
            if (isnan(facts_extrapolated(&rows->facts, cells, 1)))
                new_rows_tally(rows, row, &next->incomplete);
        }
        TRY(new_rows_next(rows, error));
    }
    return all->count > 0 || BAD_INPUT(error, "%s has no rows to choose from", rows->data_path);
}

/* It changes as rows are added, so that each round of a study has fresh candidates. */
static uint64_t seed_of(const Next *next) {
    return (uint64_t)next->rows.facts.n_rows;
}

/* Runs belong to a new group, unless the group is an input. */
static bool generate_candidates(Next *next, Error *error) {
    const JobFacts *facts = &next->rows.facts;
    FittedSet *set = &next->rows.stored;
    double *fixed = POOL_NEW(&set->pool, double, facts->n_inputs);
    TRY(succeeded(pool_status(&set->pool), error));
    for (int input = 0; input < facts->n_inputs; input++)
        fixed[input] = input < facts_named_inputs(facts) ? NAN : NO_GROUP;
    return succeeded(
        candidates_generate(&set->pool, set, next->aim, fixed, seed_of(next), &next->candidates),
        error);
}

static bool choose(Next *next, Error *error) {
    const NewRows *rows = &next->rows;
    TRY(rows->data_path ? read_candidates(next, error) : generate_candidates(next, error));
    TRY(succeeded(next_choose(&rows->stored, next->aim, &next->candidates, (int)next->count,
                              seed_of(next), next->chosen, &next->n_chosen),
                  error));
    return next->n_chosen > 0 ||
           BAD_INPUT(error,
                     "no candidate%s%s can be predicted, since an input is missing or has no "
                     "logarithm, or a term is not finite",
                     rows->data_path ? " in " : "", rows->data_path ? rows->data_path : "");
}

static bool is_shown(const NewRows *rows, int input) {
    return rows->table ? rows->places[input] >= 0 : input < facts_named_inputs(&rows->facts);
}

static bool put_runs(Next *next, Error *error) {
    NewRows *rows = &next->rows;
    CsvOutput *output = &next->output;
    Predictor *predictor = predictor_new(&rows->stored.pool, &rows->stored, 0, 0);
    TRY(succeeded(pool_status(&rows->stored.pool), error));
    for (int input = 0; input < rows->facts.n_inputs; input++) {
        const char *name = rows->facts.input_names[input];
        if (is_shown(rows, input))
            new_rows_put_name(rows, output, name, !strcmp(name, "mean") || !strcmp(name, "sd"));
    }
    csv_put_text(output, "mean");
    csv_put_text(output, "sd");
    TRY(csv_end_row(output, error));
    for (const int *row = next->chosen; row < next->chosen + next->n_chosen; row++) {
        Prediction prediction;
        TRY(succeeded(
            candidates_predict(&next->candidates, (Span){*row, 1}, predictor, &prediction), error));
        for (int input = 0; input < rows->facts.n_inputs; input++)
            if (is_shown(rows, input))
                new_rows_put_value(rows, output, input,
                                   candidate_row(&next->candidates, *row)[input]);
        csv_put_number(output, prediction.mean);
        csv_put_number(output, prediction.sd);
        TRY(csv_end_row(output, error));
    }
    return true;
}

static void print_remarks(Next *next) {
    NewRows *rows = &next->rows;
    const char *remark = new_rows_remark(rows, next->incomplete, "Left out for a missing input");
    if (remark)
        terminal_say(stderr, "%s", remark);
    new_rows_print_remarks(rows);
    if (next->n_chosen < next->count)
        terminal_say(stderr, "Only %d of the %d runs %s listed, as %s no other to choose.",
                     next->n_chosen, (int)next->count, next->n_chosen == 1 ? "is" : "are",
                     rows->data_path ? "the candidates hold" : "the inputs' values allow");
    else if (next->candidates.count == 1)
        terminal_say(stderr, "%s has only one row, so there was no choice to make.",
                     rows->data_path);
}

static ExitCode next_main(int argc, char **argv) {
    Next next = {.rows.may_lack_inputs = true, .count = 1};
    NewRows *rows = &next.rows;
    const char *model = NULL, *count = NULL;
    bool minimise = false, maximise = false;
    const Option options[] = {
        {"runs", 'n', .value = &count},
        {"minimise", .flag = &minimise},
        {"maximise", .flag = &maximise},
        {"minimize", .flag = &minimise},
        {"maximize", .flag = &maximise},
        {"candidates", .value = &rows->data_path},
        {"model", .value = &model},
        {"output", 'o', .value = &rows->output_path},
        {0},
    };
    const Operand operands[] = {{"a results file", &rows->results_path}, {0}};
    Error error;
    bool ok = new_rows_parse_with(rows, argc, argv, options, operands, &error) &&
              parse_integer("-n", count, 1, MAX_NEXT_RUNS, &next.count, &error) &&
              (!minimise || !maximise ||
               BAD_INPUT(&error, "next takes --minimise or --maximise, not both"));
    next.aim = minimise ? AIM_MINIMISE : maximise ? AIM_MAXIMISE : AIM_LEARN;
    ok = ok && new_rows_open_results(rows, model ? model : "average", &error) &&
         choose(&next, &error) && csv_output_open(&next.output, rows->output_path, &error) &&
         put_runs(&next, &error);
    ok = csv_output_close(&next.output, ok, &error);
    if (ok)
        print_remarks(&next);
    free(next.cells);
    new_rows_close(rows);
    return ok ? EXIT_DONE : report_error(&error);
}

const Command next_command = {
    "next",
    "choose the runs to make next",
    "usage: marlik next RESULTS [-n K] [--minimise | --maximise] [OPTION]...\n\n"
    "Prints CSV: K rows of inputs to run next, with the mean and sd that are predicted there.\n"
    "They are the runs that would teach most about the whole function, or with --minimise or\n"
    "--maximise, those most likely to improve on the best so far.\n\n"
    "  -n, --runs K       how many (default: 1)\n"
    "  --minimise         seek the least value of the target\n"
    "  --maximise         seek the greatest\n"
    "  --candidates FILE  choose among the rows of FILE (default: inside the fitted ranges)\n"
    "  --model CHOICE     average (the default), best, or a model's label\n" LINES_HELP
    "  -o, --output FILE  write to FILE instead of standard output\n",
    next_main,
};

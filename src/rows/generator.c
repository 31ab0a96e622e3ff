/* Each row has a random stream of its own, so any span of any set costs only its own rows. */
#include "rows/generator.h"

#include <math.h>

#include "vector/random.h"

enum { FRIEDMAN_INPUTS = 5 };

static double truth(const Generator *generator, const double *x) {
    if (generator->function == GENERATE_SINE)
        return sin(2 * M_PI * x[0]);
    if (generator->function == GENERATE_FRIEDMAN) /* his first function */
        return 10 * sin(M_PI * x[0] * x[1]) + 20 * square(x[2] - 0.5) + 10 * x[3] + 5 * x[4];
    double sum = 0;
    for (int k = generator->coefficients.count - 1; k >= 0; k--)
        sum = sum * x[0] + generator->coefficients.items[k];
    return sum;
}

static void generate(const GeneratedRows *set, RandomPurpose purpose, bool even, double noise,
                     Span rows, RowBlock *block) {
    const double low = set->generator->range[0], high = set->generator->range[1];
    const double last_row = (double)MAX(1, set->source.n_rows - 1);
    for (int64_t i = 0; i < rows.count; i++) {
        Random random = random_stream(set->seed, purpose, set->replicate, rows.first + i);
        double x[FRIEDMAN_INPUTS] = {0};
        for (int d = 0; d < set->source.n_inputs; d++) {
            const double u = even ? (double)(rows.first + i) / last_row : random_uniform(&random);
            x[d] = u == 1 ? high : fmin(low + u * (high - low), high);
            if (block->x)
                block->x[d * block->capacity + i] = x[d];
        }
        block->t[i] = truth(set->generator, x) + (noise > 0 ? noise * random_normal(&random) : 0);
        block->weights[i] = 1;
    }
}

static bool read_set(RowSource *source, Span rows, RowBlock *block, Error *error) {
    (void)error;
    const GeneratedRows *set = (const GeneratedRows *)source;
    const bool even = set->generator->spacing == SPACING_EVEN && source->n_inputs == 1;
    generate(set, RANDOM_ROWS, even, set->generator->noise, rows, block);
    return true;
}

static bool read_truth(RowSource *source, Span rows, RowBlock *block, Error *error) {
    (void)error;
    generate((const GeneratedRows *)source, RANDOM_EVALUATION, source->n_inputs == 1, 0, rows,
             block);
    return true;
}

GeneratedRows generated_rows(const Generator *generator, uint64_t seed, int64_t replicate) {
    const int n_inputs = generator->function == GENERATE_FRIEDMAN ? FRIEDMAN_INPUTS : 1;
    return (GeneratedRows){
        {generator->rows, n_inputs, .read = read_set}, generator, seed, replicate};
}

GeneratedRows generated_truth(const Generator *generator, uint64_t seed) {
    GeneratedRows truths = generated_rows(generator, seed, FULL_DATA);
    truths.source.n_rows = EVALUATION_POINTS;
    truths.source.read = read_truth;
    return truths;
}

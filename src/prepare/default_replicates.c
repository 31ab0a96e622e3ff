/* The most replicates, of a few round numbers, that take no more than BUDGET. The seconds are
 * fixed formulas, so the choice is the same on any machine. */
#include "prepare/default_grid.h"

#include "linalg/rates.h"

#define BUDGET 6.0

static const int counts[] = {USUAL_REPLICATES, 100, 50, 20};

int default_replicates(const Grid *grid, const Dataset *dataset) {
    const double n_rows = (double)dataset->train->n_rows * (dataset->generated ? 1 : PRESENT_SHARE);
    double seconds = 0;
    for (const Model *model = grid->models; model < grid->models + grid->n_models; model++)
        seconds += model->type->replicate_seconds(model, n_rows);
    size_t choice = 0;
    while (choice + 1 < COUNT_OF(counts) && counts[choice] * seconds > BUDGET)
        choice++;
    return counts[choice];
}

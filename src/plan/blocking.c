#include "plan/blocking.h"

#include <math.h>
#include <stdlib.h>

#include "rows/bootstrap.h"
#include "stage/cost.h"
#include "stage/resampler.h"
#include "stage/score.h"

enum {
    MIN_GRAM_ORDER = 16,
    MAX_ROW_BLOCKS = 4096,
    REPLICATE_MULTIPLE = 24,  /* fills whole vectors, and whole passes of the Gram kernel */
    MAX_PAYLOAD = 2 << 20,    /* values; more only if one model or replicate needs it */
    MAX_GRAM_SUMS = 32 << 20, /* values that rank 0 may hold to split replicates by rows */
};
#define MIN_GRAM_FLOPS 2e8
#define FIXED_SHARE 0.1 /* of a task's time that may go on what splitting repeats */

/* A task with a bulky output lasts so many times its transfer, within these two limits. */
#define BULKY_PER_TRANSFER 2000
#define MAX_BULKY_TASKS 48 /* ordinary ones */
#define MAX_BULKY_SECONDS 30.0

static Blocks blocks_of_size(int64_t total, int64_t size) {
    size = MAX(1, MIN(size, total));
    return (Blocks){total, size, divide_up(total, size)};
}

/* About n_blocks, of a multiple of `unit` each. */
static Blocks even_blocks(int64_t total, int64_t n_blocks, int64_t unit) {
    return blocks_of_size(total, round_up(divide_up(total, MAX(n_blocks, 1)), unit));
}

/* How many tasks to make of some work, when each also pays `fixed`. A small number is rounded to a
 * power of two, which divides best among the usual numbers of ranks. */
static int64_t task_count(double seconds, double fixed, double task_seconds) {
    const double count = fmax(1, seconds / fmax(task_seconds, fixed / FIXED_SHARE));
    return (int64_t)(count < 64 ? exp2(ceil(log2(count) - 0.3)) : count);
}

static Blocks row_blocks(int64_t n_rows, int64_t count, int64_t unit) {
    return even_blocks(n_rows, MIN(count, MAX_ROW_BLOCKS), unit);
}

static void cut_factor(const Job *job, Design *design, const Costs *costs, double task_seconds) {
    const int order = design->n_basis + 2;
    const int64_t n_rows = job->dataset.train->n_rows;
    const double seconds = design->try_gram ? costs->gram : costs->factor;
    /* Gram matrices merge by addition; if they are turned down, the slower merge is repaid by QR.
     */
    const double fixed = transfer_seconds(triangle(order)) + (design->try_gram ? 0 : costs->merge);
    design->factor_rows =
        row_blocks(n_rows, task_count(seconds, fixed, task_seconds), BOOTSTRAP_BLOCK);
}

/* Each block of replicates makes all of Q again, so long data is better cut by rows. Returns
 * whether it is. But each block of rows sends a Gram matrix for every replicate through rank 0 and
 * into the checkpoint, so those tasks are long ones. Where blocks of replicates of that length
 * repay their Q, they serve instead, and *task_seconds becomes that length. */
static bool cut_resample(const Job *job, Design *design, const Costs *costs, double *task_seconds) {
    const int order = design->n_basis + 2;
    const int64_t n_rows = job->dataset.train->n_rows, n_replicates = job->config.replicates;
    const int chunk = resampler_chunk_rows(order, n_rows);
    if (!design->shortcut || n_replicates * factor_packed_size(order) > MAX_GRAM_SUMS)
        return false;
    const Blocks replicates =
        even_blocks(n_replicates, divide_up(n_replicates, resampler_max_replicates(order)), 1);
    const double seconds = costs->whiten + (double)replicates.size * costs->resample;
    const double transfer = transfer_seconds(replicates.size * triangle(order));
    const double longest = fmin(MAX_BULKY_TASKS * *task_seconds, MAX_BULKY_SECONDS);
    const double bulk = transfer - transfer_seconds(0);
    const double length = fmax(*task_seconds, fmin(BULKY_PER_TRANSFER * bulk, longest));
    const int64_t count =
        MIN(task_count(seconds, (costs->setup + transfer) / 2, length), divide_up(n_rows, chunk));
    if (count < 2)
        return false;
    if (costs->setup + costs->whiten <= FIXED_SHARE * length) {
        *task_seconds = length;
        return false;
    }
    design->resample_replicates = replicates;
    design->resample_rows = row_blocks(n_rows, count, chunk);
    return true;
}

/* What every REFIT task pays, and what all their replicates do. */
static double refit_fixed(const Costs *costs, bool summed) {
    return costs->setup + (summed ? 0 : costs->whiten);
}

static double refit_seconds(const Job *job, const Costs *costs, bool summed) {
    return (double)job->config.replicates * (costs->refit + (summed ? 0 : costs->resample));
}

static void cut_replicates(const Job *job, Design *design, const Costs *costs,
                           double task_seconds) {
    const int64_t n_replicates = job->config.replicates;
    const bool summed = cut_resample(job, design, costs, &task_seconds);
    const double fixed = refit_fixed(costs, summed), seconds = refit_seconds(job, costs, summed);
    int64_t values = summed ? factor_packed_size(design->n_basis + 2) : 0;
    for (int i = 0; i < design->n_models; i++)
        values += fit_table_size(job, design->models[i], 1);
    const int64_t count = MAX(task_count(seconds, fixed + transfer_seconds(0), task_seconds),
                              divide_up(n_replicates * values, MAX_PAYLOAD));
    const bool many = n_replicates >= 2 * count * REPLICATE_MULTIPLE;
    design->replicates = even_blocks(n_replicates, count, many ? REPLICATE_MULTIPLE : 1);
}

static Blocks cut_score_rows(const Job *job, const Design *design, Stage stage, double seconds,
                             double task_seconds) {
    const RowSource *source = stage == STAGE_SCORE ? job->dataset.train : job->dataset.test;
    const Blocks models = design->score_models;
    const int64_t values =
        models.size *
        (score_input_size(job, design->lead, design->grouped, stage) + score_sums_size(job, stage));
    const int64_t count =
        task_count(seconds / (double)models.n_blocks, transfer_seconds(values), task_seconds);
    return row_blocks(source->n_rows, count, BOOTSTRAP_BLOCK);
}

static void cut_scores(const Job *job, Design *design, const Costs *costs, double task_seconds) {
    const int64_t values = MAX(score_input_size(job, design->lead, design->grouped, STAGE_SCORE),
                               score_input_size(job, design->lead, design->grouped, STAGE_HOLDOUT));
    design->score_models = blocks_of_size(design->n_models, MAX_PAYLOAD / values);
    design->score_rows = cut_score_rows(job, design, STAGE_SCORE, costs->score, task_seconds);
    if (job->dataset.test && job->config.replicates > 0)
        design->holdout_rows =
            cut_score_rows(job, design, STAGE_HOLDOUT, costs->holdout, task_seconds);
}

static void choose_cut(const Job *job, Design *design, double task_seconds) {
    const int order = design->n_basis + 2;
    const double rows = (double)job->dataset.train->n_rows;
    /* With fewer rows than this, the Gram matrix is seldom well enough conditioned. */
    design->try_gram = !design->grouped && order >= MIN_GRAM_ORDER && rows >= 3 * order &&
                       rows * square(order) >= MIN_GRAM_FLOPS;
    design->shortcut = !design->grouped && !job->dataset.generated && job->config.replicates > 1 &&
                       rows >= 2.5 * order;
    const Costs costs = design_costs(job, design);
    if (!design->grouped)
        cut_factor(job, design, &costs, task_seconds);
    if (job->config.replicates > 0)
        cut_replicates(job, design, &costs, task_seconds);
    cut_scores(job, design, &costs, task_seconds);
}

Cut cut_of(const Design *design) {
    return (Cut){.lead = design->lead,
                 .n_models = design->n_models,
                 .grouped = design->grouped,
                 .try_gram = design->try_gram,
                 .shortcut = design->shortcut,
                 .factor_rows = design->factor_rows.size,
                 .resample_rows = design->resample_rows.size,
                 .resample_replicates = design->resample_replicates.size,
                 .replicates = design->replicates.size,
                 .score_models = design->score_models.size,
                 .score_rows = design->score_rows.size,
                 .holdout_rows = design->holdout_rows.size};
}

static Blocks blocks_if_any(int64_t total, int64_t size) {
    return size > 0 ? blocks_of_size(total, size) : (Blocks){0};
}

static void adopt_cut(const Job *job, Design *design, const Cut *cut) {
    const int64_t n_rows = job->dataset.train->n_rows, n_replicates = job->config.replicates;
    design->try_gram = cut->try_gram;
    design->shortcut = cut->shortcut;
    design->factor_rows = blocks_if_any(n_rows, cut->factor_rows);
    design->resample_rows = blocks_if_any(n_rows, cut->resample_rows);
    design->resample_replicates = blocks_if_any(n_replicates, cut->resample_replicates);
    design->replicates = blocks_if_any(n_replicates, cut->replicates);
    design->score_models = blocks_if_any(design->n_models, cut->score_models);
    design->score_rows = blocks_if_any(n_rows, cut->score_rows);
    if (job->dataset.test)
        design->holdout_rows = blocks_if_any(job->dataset.test->n_rows, cut->holdout_rows);
}

static int by_lead(const void *left, const void *right) {
    const int64_t a = ((const Cut *)left)->lead, b = ((const Cut *)right)->lead;
    return (a > b) - (a < b);
}

static const Cut *earlier_cut(const Cuts *cuts, const Design *design) {
    const Cut key = {.lead = design->lead};
    const Cut *cut =
        cuts->count ? bsearch(&key, cuts->items, (size_t)cuts->count, sizeof key, by_lead) : NULL;
    return cut && cut->n_models == design->n_models && cut->grouped == design->grouped ? cut : NULL;
}

static void set_stage(Design *design, Stage stage, int64_t n_tasks, double seconds) {
    design->n_tasks[stage] = n_tasks;
    design->seconds[stage] = n_tasks > 0 ? seconds : 0;
}

static void count_tasks(const Job *job, Design *design) {
    const Costs costs = design_costs(job, design);
    const Blocks resampled = design->resample_replicates;
    const int64_t n_factors = design->factor_rows.n_blocks, n_refits = design->replicates.n_blocks;
    const int64_t n_scored = design->score_models.n_blocks;
    const bool summed = resampled.n_blocks > 0;
    set_stage(design, STAGE_GRAM, design->try_gram ? n_factors : 0, costs.gram);
    set_stage(design, STAGE_ROOT, design->try_gram, costs.root);
    set_stage(design, STAGE_FACTOR, n_factors, costs.factor);
    set_stage(design, STAGE_FIT, design->n_models, costs.fit);
    set_stage(design, STAGE_RESAMPLE, resampled.n_blocks * design->resample_rows.n_blocks,
              (costs.whiten + (double)resampled.size * costs.resample) *
                  (double)resampled.n_blocks);
    set_stage(design, STAGE_REFIT, n_refits,
              refit_seconds(job, &costs, summed) + refit_fixed(&costs, summed) * (double)n_refits);
    set_stage(design, STAGE_SCORE, n_scored * design->score_rows.n_blocks, costs.score);
    set_stage(design, STAGE_HOLDOUT, n_scored * design->holdout_rows.n_blocks, costs.holdout);
}

void design_cut(const Job *job, Design *design, double task_seconds) {
    const Cut *cut = earlier_cut(&job->earlier_cuts, design);
    if (cut)
        adopt_cut(job, design, cut);
    else
        choose_cut(job, design, task_seconds);
    count_tasks(job, design);
}

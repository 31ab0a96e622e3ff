#include "study/rare_levels.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

static const char WITHHELD[] = "(withheld)";

/* counts[input][level] */
static bool count_levels(Pool *pool, const Job *job, int64_t **counts, Error *error) {
    const Dataset *dataset = &job->dataset;
    const RowSet set = job_rows(job, FULL_DATA);
    RowBlock block = row_block_create(pool, 64, dataset->n_inputs);
    bool has_levels = false;
    for (int input = 0; input < dataset->n_inputs; input++) {
        counts[input] = POOL_NEW(pool, int64_t, dataset->inputs[input].levels.count);
        has_levels |= dataset->inputs[input].levels.count > 0;
    }
    TRY(succeeded(pool_status(pool), error));
    FOR_PARTS (rows, (has_levels ? row_set_all(&set) : (Span){0}), block.capacity) {
        TRY(row_set_read(&set, rows, &block, error));
        for (int input = 0; input < dataset->n_inputs; input++)
            for (int64_t i = 0; i < rows.count; i++) {
                const double level = block.x[input * block.capacity + i];
                if (level >= 0 && level < dataset->inputs[input].levels.count)
                    counts[input][(int)level]++;
            }
    }
    return true;
}

static bool is_withheld(const JobFacts *facts, int input, int level) {
    const Names *levels = &facts->input_levels[input];
    return levels->count > 0 && levels->items[level] == WITHHELD;
}

static bool quotes_withheld(const Dataset *dataset, const JobFacts *facts, const char *note) {
    for (int input = 0; input < dataset->n_inputs; input++)
        for (int level = 0; level < facts->input_levels[input].count; level++) {
            char quoted[sizeof(Excerpt) + 2];
            (void)snprintf(quoted, sizeof quoted, "'%s'",
                           text_excerpt(dataset->inputs[input].levels.items[level]).text);
            if (is_withheld(facts, input, level) && strstr(note, quoted))
                return true;
        }
    return false;
}

static void drop_notes(Pool *pool, const Dataset *dataset, JobFacts *facts) {
    facts->notes = NULL;
    for (int i = 0; i < dataset->notes.count; i++) {
        const char *note = dataset->notes.items[i];
        if (!quotes_withheld(dataset, facts, note))
            facts->notes = facts->notes ? pool_printf(pool, "%s\n%s", facts->notes, note) : note;
    }
}

/* Levels are measured against the first. If that one goes, they are against the first that stays,
 * and their intervals are not known. */
static void drop_points(Pool *pool, const JobFacts *facts, Effects *effects) {
    const CurvePoint *all = effects->points, *const end = all + effects->n_points, *first = NULL;
    effects->points = POOL_NEW(pool, CurvePoint, effects->n_points);
    effects->n_points = 0;
    for (const CurvePoint *at = all; effects->points && at < end; at++) {
        const bool is_category = facts->input_levels[at->column].count > 0;
        if (is_category && is_withheld(facts, at->column, (int)at->x))
            continue;
        first = first && first->column == at->column ? first : at;
        CurvePoint *kept = &effects->points[effects->n_points++];
        *kept = *at;
        if (is_category && first->x > 0)
            kept->y = (Estimate95){at->y.value - first->y.value, NAN, NAN};
    }
}

bool withhold_rare_levels(Pool *pool, const Job *job, JobFacts *facts, Effects *effects,
                          Error *error) {
    const Dataset *dataset = &job->dataset;
    int64_t **counts = POOL_NEW(pool, int64_t *, dataset->n_inputs);
    facts->input_levels = POOL_NEW(pool, Names, dataset->n_inputs);
    TRY(succeeded(pool_status(pool), error) && count_levels(pool, job, counts, error));
    for (int input = 0; input < dataset->n_inputs; input++) {
        const Names *levels = &dataset->inputs[input].levels;
        const char **names = POOL_NEW(pool, const char *, levels->count);
        TRY(succeeded(pool_status(pool), error));
        for (int level = 0; level < levels->count; level++) {
            const bool is_rare =
                counts[input][level] < LEAST_NAMED_ROWS || facts_is_group(facts, input);
            names[level] = is_rare ? WITHHELD : levels->items[level];
        }
        facts->input_levels[input] = (Names){.items = names, .count = levels->count};
    }
    drop_notes(pool, dataset, facts);
    drop_points(pool, facts, effects);
    return succeeded(pool_status(pool), error);
}

#include "cli/curve_summary.h"

#include <stdio.h>

#include "cli/commands.h"
#include "cli/text_table.h"
#include "io/results/read.h"
#include "study/curve.h"

void components_print(Summary *summary) {
    const CurveResults *curve = summary->curve;
    const int count = curve->components.count;
    Pool *pool = &summary->pool;
    TextTable table = {pool, count + 1, .last_left = 1};
    text_table_column(&table, "component");
    for (int k = 0; k < count; k++)
        text_table_text(&table, pool_printf(pool, "%d", k + 1));
    text_table_column(&table, "best model");
    for (int k = 0; k < count; k++)
        text_table_text(&table, curve->models[k]);
    text_table_column(&table, "variance");
    for (int k = 0; k < count; k++)
        text_table_text(&table, pool_printf(pool, "%.3g%%", 100 * curve->captured[k]));
    text_table_column(&table, "predicted");
    for (int k = 0; k < count; k++)
        text_table_number(&table, 1 - square(curve->score_rmse[k] / curve->score_baseline_rmse[k]),
                          3);
    text_table_print(&table);
    printf("variance: its share of the targets'; predicted: R² of its scores on held-out rows\n"
           "'marlik show RESULTS --component K' gives the job of one component.\n");
}

typedef struct {
    const char *target, *model;
    double rmse, baseline_rmse;
} TargetLine;

static bool read_line(const char *path, Pool *pool, TargetLine *line, Error *error) {
    Summary summary;
    const bool ok = summary_read(path, 0, &summary, error) &&
                    (!summary.curve || BAD_INPUT(error, "%s has been replaced", path));
    if (ok)
        *line = (TargetLine){pool_printf(pool, "%s", summary.facts.target),
                             pool_printf(pool, "%s", summary.label[summary.facts.best_model]),
                             summary.held_out_rmse, summary.baseline_rmse};
    pool_release(&summary.pool);
    return ok;
}

bool target_lines_print(Names paths, Error *error) {
    LOCAL_POOL pool = {0};
    TargetLine *lines = POOL_NEW(&pool, TargetLine, paths.count);
    for (int i = 0; i < paths.count; i++)
        TRY(succeeded(pool_status(&pool), error) &&
            read_line(paths.items[i], &pool, &lines[i], error));
    TextTable table = {&pool, paths.count + 1, .last_left = 1};
    text_table_column(&table, "target");
    for (int i = 0; i < paths.count; i++)
        text_table_text(&table, lines[i].target);
    text_table_column(&table, "best model");
    for (int i = 0; i < paths.count; i++)
        text_table_text(&table, lines[i].model);
    text_table_column(&table, "held-out RMSE");
    for (int i = 0; i < paths.count; i++)
        text_table_number(&table, lines[i].rmse, SIGNIFICANT);
    text_table_column(&table, "from the mean");
    for (int i = 0; i < paths.count; i++)
        text_table_number(&table, lines[i].baseline_rmse, SIGNIFICANT);
    text_table_column(&table, "results");
    for (int i = 0; i < paths.count; i++)
        text_table_text(&table, paths.items[i]);
    text_table_print(&table);
    return succeeded(pool_status(&pool), error) && finish_output(error);
}

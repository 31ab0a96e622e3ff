#include "cli/curve_summary.h"

#include <inttypes.h>

#include "cli/commands.h"
#include "cli/terminal.h"
#include "cli/text_table.h"
#include "io/results/read.h"

static double r_squared(double rmse, double baseline_rmse) {
    return 1 - square(rmse / baseline_rmse);
}

static void print_components(StoredCurve *curve) {
    const CurveResults *results = &curve->results;
    const int count = results->components.count;
    TextTable table = {&curve->pool, .most_rows = count + 1};
    text_table_column(&table, "component");
    for (int k = 0; k < count; k++)
        text_table_text(&table, pool_printf(&curve->pool, "%d", k + 1));
    text_table_column(&table, "R2");
    for (int k = 0; k < count; k++)
        text_table_number(&table,
                          r_squared(results->score_rmse[k], results->score_baseline_rmse[k]), 3);
    text_table_column(&table, "best model");
    for (int k = 0; k < count; k++)
        text_table_text(&table, curve->models[k]);
    text_table_print(&table);
}

bool curve_summary_print(StoredCurve *curve, Error *error) {
    const CurveResults *results = &curve->results;
    const JobFacts *facts = &curve->facts;
    terminal_say(stdout, "%s: %" PRId64 " rows, %d targets", results->name, facts->n_rows,
                 results->components.n_targets);
    if (facts->notes)
        terminal_say_lines(stdout, facts->notes);
    printf("\nNew curves are predicted to within %.3g (RMS), against %.3g from the mean curve.\n\n",
           results->rmse, results->baseline_rmse);
    print_components(curve);
    return succeeded(pool_status(&curve->pool), error) && finish_output(error);
}

bool target_lines_print(Names paths, Error *error) {
    for (int i = 0; i < paths.count; i++) {
        Summary summary;
        const bool ok = summary_read(paths.items[i], 0, &summary, error);
        if (ok)
            terminal_say(stdout, "%s  %s  %s", summary.facts.target,
                         summary.label[summary.facts.best_model], paths.items[i]);
        pool_release(&summary.pool);
        TRY(ok);
    }
    return finish_output(error);
}

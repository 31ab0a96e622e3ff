#include "cli/target_shares.h"

#include "cli/csv_output.h"
#include "cli/text_table.h"
#include "study/curve.h"

static bool put_csv(const CurveResults *curve, Error *error) {
    const Components *components = &curve->components;
    CsvOutput output = {0};
    bool ok = csv_output_open(&output, NULL, error);
    if (ok)
        fputs("target,input,main,total\n", output.stream);
    for (int j = 0; j < components->n_targets; j++)
        for (int64_t i = 0; ok && i < curve->effects.count; i++) {
            csv_put_text(&output, components->names[j]);
            csv_put_text(&output, curve->effects.inputs[i].name);
            csv_put_number(&output, curve->main[i * components->n_targets + j]);
            csv_put_number(&output, curve->total[i * components->n_targets + j]);
            ok = csv_end_row(&output, error);
        }
    return csv_output_close(&output, ok, error);
}

bool target_shares_print(Summary *summary, bool csv, Error *error) {
    const CurveResults *curve = summary->curve;
    if (csv)
        return put_csv(curve, error);
    const int n_targets = curve->components.n_targets;
    const int n_shown = MIN(curve->effects.count, TEXT_TABLE_COLUMNS - 1);
    TextTable table = {&summary->pool, .most_rows = n_targets + 1};
    text_table_column(&table, "target");
    for (int j = 0; j < n_targets; j++)
        text_table_text(&table, curve->components.names[j]);
    for (int64_t i = 0; i < n_shown; i++) {
        text_table_column(&table, curve->effects.inputs[i].name);
        for (int j = 0; j < n_targets; j++)
            text_table_number(&table, curve->total[i * n_targets + j], 3);
    }
    text_table_print(&table);
    printf("Each input's share of the variance of the fitted target, with interactions; --csv adds "
           "the shares without them%s.\n",
           n_shown < curve->effects.count ? ", and more inputs" : "");
    return succeeded(pool_status(&summary->pool), error);
}

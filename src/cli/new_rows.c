#include "cli/new_rows.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/date.h"
#include "cli/terminal.h"
#include "io/replaceable.h"
#include "io/table/text/cell.h"

typedef struct {
    const NewRows *rows;
    int *columns, count;
    const char **taken_by; /* [columns of the table] */
} ColumnMatch;

/* Names match in any letter case, but one column may not stand for both T and t. */
static bool select_column(ColumnMatch *selection, const char *name, bool required, bool *found,
                          Error *error) {
    const Table *table = selection->rows->table;
    int column = -1;
    TRY((required ? table_require : table_find)(table, name, &column, error));
    const char *rival = column < 0 ? NULL : selection->taken_by[column];
    if (rival && strcmp(rival, name) != 0) {
        if (required || strcmp(table_column_name(table, column), name) == 0)
            return BAD_INPUT(error, "%s needs both a column '%s' and a column '%s'",
                             selection->rows->data_path, rival, name);
        column = -1;
    }
    *found = column >= 0;
    if (*found) {
        selection->taken_by[column] = name;
        selection->columns[selection->count++] = column;
    }
    return true;
}

static void expect_codes(NewRows *rows) {
    const JobFacts *facts = &rows->facts;
    rows->table->missing = facts->missing;
    for (int input = 0; input < facts->n_inputs; input++)
        if (rows->places[input] >= 0)
            table_selected(rows->table, rows->places[input])->missing_limit =
                facts_missing_limit(facts, input);
    for (int place = rows->n_present; place < rows->table->n_selected; place++)
        table_selected(rows->table, place)->missing_limit = facts->target_missing_limit;
    if (rows->weights)
        table_selected(rows->table, rows->table->n_selected - 1)->missing_limit = 0;
}

static Names targets_of(NewRows *rows) {
    const Components *components = &rows->curve.results.components;
    return curve_is_stored(&rows->curve) ? (Names){components->names, components->n_targets}
                                         : (Names){&rows->facts.target, 1};
}

static bool select_targets(NewRows *rows, ColumnMatch *selection, bool required, Error *error) {
    const Names names = targets_of(rows);
    for (int target = 0; target < names.count; target++) {
        bool found = false;
        TRY(select_column(selection, names.items[target], required, &found, error));
        rows->target_places[target] = found ? rows->n_targets++ : -1;
    }
    rows->t = rows->n_targets > 0 ? rows->x + (int64_t)rows->facts.n_inputs * NEW_ROWS : NULL;
    return true;
}

static bool select_columns(NewRows *rows, bool needs_target, Error *error) {
    const JobFacts *facts = &rows->facts;
    Pool *pool = &rows->stored.pool;
    const int64_t most = facts->n_inputs + targets_of(rows).count + 1;
    ColumnMatch selection = {rows, POOL_NEW(pool, int, most), 0,
                             POOL_NEW(pool, const char *, rows->table->n_columns)};
    rows->x = POOL_NEW(pool, double, NEW_ROWS *most);
    rows->block = (TableBlock){NEW_ROWS, rows->x, POOL_NEW(pool, int64_t, NEW_ROWS), 0};
    rows->places = POOL_NEW(pool, int, facts->n_inputs);
    rows->target_places = POOL_NEW(pool, int, targets_of(rows).count);
    bool *needed = POOL_NEW(pool, bool, facts->n_inputs), found = false;
    TRY(succeeded(pool_status(pool), error));
    fitted_set_mark_inputs(&rows->stored, needed);
    curve_mark_inputs(&rows->curve, needed);
    for (int input = 0; input < facts->n_inputs; input++)
        needed[input] &= facts->input_names[input] != rows->unread;
    const bool *first =
        rows->may_lack_inputs ? memchr(needed, true, facts_named_inputs(facts)) : NULL;
    const char *lead = facts->input_names[first ? first - needed : 0];
    TRY(table_choose_header(rows->table, rows->unread ? facts->target : lead, error));
    for (int input = 0; input < facts->n_inputs; input++) {
        const char *name = facts->input_names[input];
        const bool required =
            input < facts_named_inputs(facts) &&
            (!rows->may_lack_inputs || needed[input] || (name == lead && !rows->unread));
        found = false;
        TRY(name == rows->unread || select_column(&selection, name, required, &found, error));
        rows->places[input] = found ? rows->n_present++ : -1;
        TRY(!found || table_expect(rows->table, selection.columns[selection.count - 1],
                                   facts->input_kinds[input], facts->input_levels[input], error));
    }
    const int n_lacking = facts->n_inputs - rows->n_present;
    TRY(select_targets(rows, &selection, needs_target, error));
    if (facts->weights || facts->sigma) {
        TRY(select_column(&selection, facts->sigma ? facts->sigma : facts->weights, false, &found,
                          error));
        rows->weights = found ? rows->x + (selection.count - 1 + n_lacking) * NEW_ROWS : NULL;
    }
    TRY(table_select(rows->table, selection.columns, selection.count, error));
    expect_codes(rows);
    return true;
}

bool new_rows_parse_with(NewRows *rows, int argc, char **argv, const Option *options,
                         const Operand *operands, Error *error) {
    const char *lines = NULL;
    Option all[MAX_OPTIONS + 1] = {{"lines", .value = &lines}};
    for (int i = 1; i < MAX_OPTIONS && options->name; i++)
        all[i] = *options++;
    TRY(parse_arguments(argc, argv, all, operands, error));
    return !lines || text_read_lines(lines, &rows->lines) ||
           BAD_INPUT(error, "--lines must be " LINE_RANGE_FORM ", not '%.60s'", lines);
}

bool new_rows_parse(NewRows *rows, int argc, char **argv, const Option *options, Error *error) {
    const Operand operands[] = {
        {"a results file", &rows->results_path}, {"a data file", &rows->data_path}, {0}};
    return new_rows_parse_with(rows, argc, argv, options, operands, error);
}

static bool check_output(const NewRows *rows, Error *error) {
    Config config = {0};
    Error ignored;
    if (rows->output_path)
        (void)config_parse(rows->facts.config, rows->results_path, &config, &ignored);
    const char *inputs[] = {rows->results_path, rows->data_path, rows->facts.data_file,
                            config.data.test};
    const bool ok = check_not_input(rows->output_path, inputs, COUNT_OF(inputs), error) &&
                    check_replaceable(rows->output_path, error);
    config_free(&config);
    return ok;
}

bool new_rows_open_results(NewRows *rows, const char *choice, Error *error) {
    const char *path = rows->results_path;
    TRY(rows->takes_curves
            ? curve_read_models(path, rows->component, choice, &rows->facts, &rows->stored,
                                &rows->curve, error)
            : fitted_set_read(path, rows->component, choice, &rows->facts, &rows->stored, error));
    return check_output(rows, error);
}

bool new_rows_open_table(NewRows *rows, bool needs_target, Error *error) {
    return table_open(rows->data_path, &rows->lines, &rows->table, error) &&
           select_columns(rows, needs_target, error) && new_rows_next(rows, error);
}

bool new_rows_open(NewRows *rows, const char *choice, bool needs_target, Error *error) {
    return new_rows_open_results(rows, choice, error) &&
           new_rows_open_table(rows, needs_target, error);
}

void new_rows_close(NewRows *rows) {
    table_close(rows->table);
    fitted_set_free(&rows->stored);
    curve_free(&rows->curve);
}

/* Moves the columns that were read to their places. An input that is lacking gets a harmless value,
 * and a row with no group gets a new one. */
static void spread_columns(NewRows *rows) {
    const int64_t n_inputs = rows->facts.n_inputs;
    memmove(rows->x + n_inputs * NEW_ROWS, rows->x + (int64_t)rows->n_present * NEW_ROWS,
            (size_t)(rows->n_targets + 1) * sizeof(double[NEW_ROWS]));
    for (int64_t input = n_inputs - 1; input >= 0; input--) {
        const int64_t place = rows->places[input];
        for (int row = 0; place != input && row < rows->n_rows; row++)
            rows->x[input * NEW_ROWS + row] =
                place < 0 ? rows->facts.input_min[input] : rows->x[place * NEW_ROWS + row];
        for (int row = 0; facts_is_group(&rows->facts, (int)input) && row < rows->n_rows; row++)
            if (place < 0 || isnan(rows->x[input * NEW_ROWS + row]))
                rows->x[input * NEW_ROWS + row] = NO_GROUP;
    }
}

/* New groups are what a random intercept is for, so they do not count. */
static void tally_unseen_level(NewRows *rows, int row) {
    const JobFacts *facts = &rows->facts;
    for (int input = 0; input < facts->n_inputs; input++) {
        const double code = rows->x[input * NEW_ROWS + row];
        if (facts->input_kinds[input] != COLUMN_CATEGORY || facts_is_group(facts, input) ||
            !(code >= facts->input_levels[input].count))
            continue;
        if (rows->unseen.count == 0) {
            rows->unseen_input = input;
            rows->unseen_code = (int)code;
        }
        new_rows_tally(rows, row, &rows->unseen);
        return;
    }
}

bool new_rows_next(NewRows *rows, Error *error) {
    TRY(table_read(rows->table, &rows->block, error));
    rows->n_rows = (int)rows->block.n_rows;
    table_blank_codes(rows->table, rows->x, NEW_ROWS, rows->n_rows);
    spread_columns(rows);
    for (int row = 0; row < rows->n_rows; row++)
        tally_unseen_level(rows, row);
    const char *sigma = rows->facts.sigma;
    for (int row = 0; rows->weights && row < rows->n_rows; row++) {
        const double given = rows->weights[row];
        rows->weights[row] = sigma ? weight_of_sigma(given) : given;
        if (!isnan(given) && !(rows->weights[row] >= 0))
            return BAD_INPUT(error, "%s, %s %" PRId64 ": the %s in column '%s' %s", rows->data_path,
                             table_row_word(rows->table), rows->block.lines[row],
                             sigma ? "standard error" : "weight",
                             sigma ? sigma : rows->facts.weights,
                             sigma ? SIGMA_FAULT : "is negative");
    }
    return true;
}

double new_rows_weight(const NewRows *rows, int row) {
    /* The targets follow the inputs. */
    for (int column = 0; column < rows->facts.n_inputs + rows->n_targets; column++)
        if (isnan(rows->x[column * NEW_ROWS + row]))
            return NAN;
    const bool is_weighted = rows->facts.weights || rows->facts.sigma;
    const Transform transform = rows->stored.of_sigma;
    if (!rows->weights || (transform != TRANSFORM_NONE && !rows->t))
        return is_weighted ? rows->facts.median_weight : 1;
    const double weight = rows->weights[row];
    return rows->t && weight > 0 ? transform_types[transform].reweigh(rows->t[row], weight)
                                 : weight;
}

void new_rows_put_name(NewRows *rows, CsvOutput *output, const char *name, bool is_taken) {
    const char *renamed = is_taken ? pool_printf(&rows->stored.pool, "data_%s", name) : NULL;
    csv_put_text(output, renamed ? renamed : name);
}

/* A level such as -1 is written as a number. As text, it would be escaped like a formula. */
static void put_level(CsvOutput *output, const char *level) {
    const double number = cell_read(level).value;
    if (strcmp(number_text(number).text, level) == 0)
        csv_put_number(output, number);
    else
        csv_put_text(output, level);
}

void new_rows_put_value(const NewRows *rows, CsvOutput *output, int input, double cell) {
    const double value = facts_is_group(&rows->facts, input) && cell == NO_GROUP ? NAN : cell;
    const ColumnKind kind = rows->facts.input_kinds[input];
    if (isnan(value) || kind == COLUMN_NUMBER)
        csv_put_number(output, value);
    else if (kind == COLUMN_DATE)
        csv_put_text(output, date_text_of_input(value, rows->facts.input_min[input],
                                                rows->facts.input_max[input])
                                 .text);
    else if (rows->table) /* which may have levels of its own */
        put_level(
            output,
            table_selected(rows->table, rows->places[input])->levels->names.items[(int)value]);
    else
        put_level(output, rows->facts.input_levels[input].items[(int)value]);
}

void new_rows_put_inputs(const NewRows *rows, CsvOutput *output, int row) {
    for (int input = 0; input < rows->facts.n_inputs; input++)
        if (rows->places[input] >= 0)
            new_rows_put_value(rows, output, input, rows->x[input * NEW_ROWS + row]);
}

void new_rows_tally(const NewRows *rows, int row, RowTally *tally) {
    if (tally->count++ == 0)
        tally->first = rows->block.lines[row];
}

const char *new_rows_remark(NewRows *rows, RowTally tally, const char *what) {
    if (tally.count == 0)
        return NULL;
    return pool_printf(&rows->stored.pool, "%s: %" PRId64 " %s of %s, %sat %s %" PRId64 ".", what,
                       tally.count, tally.count == 1 ? "row" : "rows", rows->data_path,
                       tally.count == 1 ? "" : "the first ", table_row_word(rows->table),
                       tally.first);
}

void new_rows_print_remarks(NewRows *rows) {
    const Table *table = rows->table;
    if (!table)
        return;
    const char *unseen = new_rows_remark(rows, rows->unseen, "");
    if (unseen) {
        const TableColumn *column = table_selected(rows->table, rows->places[rows->unseen_input]);
        terminal_say(stderr, "Taken as a new level, since the job saw none such as '%s' in '%s'%s",
                     text_excerpt(column->levels->names.items[rows->unseen_code]).text,
                     column->name, unseen);
    }
    for (int place = 0; table->hdf5 && place < rows->n_present; place++) {
        const TableColumn *column = table_selected(rows->table, place);
        if (column->likely == COLUMN_DATE && column->kind == COLUMN_NUMBER)
            terminal_say(stderr,
                         "The job fitted '%s' as a plain number, so check that %s counts it in "
                         "the same units, and from the same date.",
                         column->name, rows->data_path);
    }
    if (table->stray_line > 0)
        terminal_say(stderr, "Skipped line %" PRId64 " of %s, which is above the table.",
                     table->stray_line, rows->data_path);
    if (table->footer_line > 0)
        terminal_say(stderr, "Skipped the text below the rows of %s, from line %" PRId64 ".",
                     rows->data_path, table->footer_line);
}

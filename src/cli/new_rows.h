/* What the commands that use a fit share: a results file, and a table read a block at a time with
 * its columns matched to the job's by name. */
#pragma once

#include "cli/commands.h"
#include "cli/csv_output.h"
#include "io/results/curve.h"
#include "io/results/read.h"
#include "io/table/table.h"

/* Rows of one kind, for a remark at the end. Starts as {0}. */
typedef struct {
    int64_t count, first;
} RowTally;

/* Starts as {0}. */
typedef struct {
    LineRange lines; /* of the data file */
    const char *results_path, *data_path, *output_path;
    bool may_lack_inputs; /* the table may lack inputs on which no prediction depends */
    int component;        /* as in fitted_set_read */
    bool takes_curves;    /* the results may be of a curve, whose targets are then read */
    const char *unread;   /* NULL, or an entry of facts.input_names that is taken to be lacking */
    JobFacts facts;
    FittedSet stored;  /* its pool also serves the command */
    StoredCurve curve; /* for component 0, its facts and its sets take the place of those two */
    Table *table;
    TableBlock block;
    int *
        places; /* [n_inputs] among the selected columns, or -1 for an input that the table lacks */
    int n_present;      /* inputs */
    int n_targets;      /* that the table has, which is at most 1 but for a curve */
    int *target_places; /* the column of `t` for each of the job's targets, or -1 */
    /* The current block, as in fitted.h. The last two are NULL if the table lacks them. */
    int n_rows;
    double *x, *t, *weights;
    RowTally unseen;               /* with a level that the job never saw */
    int unseen_input, unseen_code; /* the first of those */
} NewRows;

/* The command line: the two files, --lines, and the command's own options. */
bool new_rows_parse(NewRows *rows, int argc, char **argv, const Option *options, Error *error);

/* The same with other operands. */
bool new_rows_parse_with(NewRows *rows, int argc, char **argv, const Option *options,
                         const Operand *operands, Error *error);

/* Reads the chosen models (see fitted_set_read) and the first block. Refuses an output path that
 * is one of the inputs. Call new_rows_close whether or not it succeeds. */
bool new_rows_open(NewRows *rows, const char *choice, bool needs_target, Error *error);
void new_rows_close(NewRows *rows);

/* The two halves of new_rows_open. The first needs no data file. */
bool new_rows_open_results(NewRows *rows, const char *choice, Error *error);
bool new_rows_open_table(NewRows *rows, bool needs_target, Error *error);

/* n_rows is 0 at the end. */
bool new_rows_next(NewRows *rows, Error *error);

/* The cell of one of the job's targets, or NaN if the table lacks it. */
static inline double new_rows_target(const NewRows *rows, int row, int target) {
    const int64_t place = rows->target_places[target];
    return place < 0 ? NAN : rows->t[place * NEW_ROWS + row];
}

/* The weight with which a row enters a fit: 0 if it is absent, NaN if it misses a cell. */
double new_rows_weight(const NewRows *rows, int row);

/* A user's column in the header. If one of the command's own has its name, it gets a prefix. */
void new_rows_put_name(NewRows *rows, CsvOutput *output, const char *name, bool is_taken);
void new_rows_put_inputs(const NewRows *rows, CsvOutput *output, int row);

/* One cell: a number, a date or a level. */
void new_rows_put_value(const NewRows *rows, CsvOutput *output, int input, double cell);

void new_rows_tally(const NewRows *rows, int row, RowTally *tally);

/* `what`, and then ": 3 rows of new.csv, the first at line 7."; NULL if there are none. */
const char *new_rows_remark(NewRows *rows, RowTally tally, const char *what);

/* Once the rows are read: says on standard error what was skipped, or may not mean what it seems.
 */
void new_rows_print_remarks(NewRows *rows);

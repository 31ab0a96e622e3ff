/* The commands of the program, and what they share. Each is a file here and a row in main.c. */
#pragma once

#include "io/config/config.h"

typedef struct {
    const char *name;
    const char *summary;                     /* one line, for `marlik --help` */
    const char *help;                        /* all of `marlik NAME --help`, which main prints */
    ExitCode (*main)(int argc, char **argv); /* argv[0] is the command's name */
} Command;

extern const Command run_command, plan_command, show_command, effects_command, predict_command,
    solve_command, next_command, kernel_command, basis_command, update_command;

enum { MAX_OPTIONS = 20 }; /* of a command */

/* Sets one of `flag`, `value` and `list`. A table of options ends with {0}. */
typedef struct {
    const char *name; /* without its dashes */
    char letter;      /* or 0 */
    bool *flag;
    const char **value; /* starts as NULL */
    Names *list;        /* gathers every use; needs room for argc items */
} Option;

/* A required argument that is not an option. A table of them ends with {0}. */
typedef struct {
    const char *name; /* for the message if it is missing: "a results file" */
    const char **value;
} Operand;

/* Neither parser prints, so that under mpirun one rank can speak for all. */
bool parse_arguments(int argc, char **argv, const Option *options, const Operand *operands,
                     Error *error);

/* The arguments that `run` and `plan` share, and the command's own options in `extra`. The request
 * points into argv and the pool. */
bool parse_job_request(int argc, char **argv, const Option *extra, Pool *pool, JobRequest *request,
                       Error *error);

/* Every command that reads a table takes this option. */
#define LINES_HELP                                                                                 \
    "  --lines A..B       the lines of text that hold the header and the rows; A.. to the end\n"

/* The lines of help for parse_job_request. */
#define JOB_REQUEST_HELP                                                                           \
    "  --target NAME      the column to predict, A,B or 'B*'; the first argument is then the "     \
    "data\n"                                                                                       \
    "  --together         fit those targets as one curve, in one job\n"                            \
    "  --inputs A,B       the columns to predict it from (default: all others)\n"                  \
    "  --exclude A,B      columns to leave out of those\n"                                         \
    "  --categories A,B   columns of numbers that are labels\n"                                    \
    "  --group-by NAME    a column, such as the subject, whose rows are resampled together\n"      \
    "  --sigma NAME       the column of each row's standard error\n"                               \
    "  --transform KIND   the scale on which to model the target: auto, none, sqrt or log\n"       \
    "  --missing A,B      numbers that mean missing, or none (default: such as -999 and "          \
    "-9999)\n" LINES_HELP                                                                          \
    "  --set KEY=VALUE    change a config key, such as replicates=0; may be repeated\n"            \
    "  -o, --output FILE  the results file (default: output.file, or results.h5)\n"

/* The value of an option such as "--ranks". Leaves *value alone if `text` is NULL. */
bool parse_integer(const char *option, const char *text, int64_t min, int64_t max, int64_t *value,
                   Error *error);

/* The value of --component, or 0 if `text` is NULL. */
bool parse_component(const char *text, int *component, Error *error);

/* The command line as a shell would take it. NULL if the pool is exhausted. */
const char *quote_command(int argc, char **argv, Pool *pool);

/* Prints the message on standard error, and returns its exit code. */
ExitCode report_error(const Error *error);

/* Flushes standard output, and fails if anything written to it was lost. */
bool finish_output(Error *error);

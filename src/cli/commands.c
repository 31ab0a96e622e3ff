#include "cli/commands.h"

#include <assert.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/terminal.h"
#include "cluster/memory.h"
#include "predict/components.h"

enum { OPERAND_CODE = 1, FIRST_LONG_CODE = 256 };

/* A table of options as getopt_long wants it. */
typedef struct {
    struct option longs[MAX_OPTIONS + 1];
    char letters[2 * MAX_OPTIONS + 3];
} Syntax;

static int code_of(const Option *options, int index) {
    return options[index].letter ? options[index].letter : FIRST_LONG_CODE + index;
}

static Syntax syntax_of(const Option *options) {
    /* "-" hands over operands in place, and ":" keeps getopt from printing. */
    Syntax syntax = {.letters = "-:"};
    char *letter = strchr(syntax.letters, '\0');
    for (int i = 0; options[i].name; i++) {
        assert(i < MAX_OPTIONS);
        syntax.longs[i] = (struct option){.name = options[i].name,
                                          .has_arg = options[i].flag ? 0 : required_argument,
                                          .val = code_of(options, i)};
        if (options[i].letter) {
            *letter++ = options[i].letter;
            if (!options[i].flag)
                *letter++ = ':';
        }
    }
    return syntax;
}

static const Option *option_with_code(const Option *options, int code) {
    for (int i = 0; options[i].name; i++)
        if (code_of(options, i) == code)
            return &options[i];
    return NULL;
}

static bool take_option(const Option *option, const char *value, Error *error) {
    if (option->flag)
        *option->flag = true;
    else if (!*value)
        return BAD_INPUT(error, "--%s needs a value", option->name);
    else if (option->list)
        option->list->items[option->list->count++] = value;
    else if (*option->value)
        return BAD_INPUT(error, "--%s is given twice", option->name);
    else
        *option->value = value;
    return true;
}

static bool take_operand(const Operand **next, const char *value, const char *command,
                         Error *error) {
    if (!(*next)->name)
        return BAD_INPUT(error, "unexpected argument '%s'; see 'marlik %s --help'", value, command);
    *(*next)++->value = value;
    return true;
}

static bool refuse_option(const Option *options, char **argv, Error *error) {
    const Option *known = option_with_code(options, optopt);
    if (known)
        return BAD_INPUT(error, "--%s %s value", known->name, known->flag ? "takes no" : "needs a");
    const char letter[] = {'-', (char)optopt, '\0'};
    return BAD_INPUT(error, "unknown option '%s'; see 'marlik %s --help'",
                     optopt ? letter : argv[optind - 1], argv[0]);
}

bool parse_arguments(int argc, char **argv, const Option *options, const Operand *operands,
                     Error *error) {
    const Syntax syntax = syntax_of(options);
    optind = 0;
    for (int code; (code = getopt_long(argc, argv, syntax.letters, syntax.longs, NULL)) != -1;) {
        const Option *option = option_with_code(options, code);
        TRY(option                 ? take_option(option, optarg, error)
            : code == OPERAND_CODE ? take_operand(&operands, optarg, argv[0], error)
                                   : refuse_option(options, argv, error));
    }
    for (; optind < argc; optind++)
        TRY(take_operand(&operands, argv[optind], argv[0], error));
    return !operands->name || BAD_INPUT(error, "%s needs %s; see 'marlik %s --help'", argv[0],
                                        operands->name, argv[0]);
}

bool parse_job_request(int argc, char **argv, const Option *extra, Pool *pool, JobRequest *request,
                       Error *error) {
    const int64_t of_node = memory_of_node("").bytes, of_process = memory_of_process().bytes;
    *request = (JobRequest){.settings.items = POOL_NEW(pool, const char *, argc),
                            .memory = MIN(of_node, of_process)};
    TRY(succeeded(pool_status(pool), error));
    Option options[MAX_OPTIONS + 1] = {
        {"target", .value = &request->target},       {"inputs", .value = &request->inputs},
        {"exclude", .value = &request->exclude},     {"categories", .value = &request->categories},
        {"group-by", .value = &request->group_by},   {"sigma", .value = &request->sigma},
        {"transform", .value = &request->transform}, {"set", .list = &request->settings},
        {"missing", .value = &request->missing},     {"lines", .value = &request->lines},
        {"output", 'o', .value = &request->output},  {"together", .flag = &request->together},
    };
    for (int i = 0; i < MAX_OPTIONS && extra->name; i++)
        if (!options[i].name)
            options[i] = *extra++;
    const Operand operands[] = {{"a config, or a data file and --target", &request->path}, {0}};
    return parse_arguments(argc, argv, options, operands, error);
}

bool parse_integer(const char *option, const char *text, int64_t min, int64_t max, int64_t *value,
                   Error *error) {
    if (!text)
        return true;
    char *end = NULL;
    errno = 0;
    const int64_t number = strtoll(text, &end, 10);
    if (errno || end == text || *end || number < min || number > max)
        return BAD_INPUT(error,
                         "%s must be a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
                         option, min, max, text);
    *value = number;
    return true;
}

bool parse_component(const char *text, int *component, Error *error) {
    int64_t number = 0;
    TRY(parse_integer("--component", text, 1, MAX_COMPONENTS, &number, error));
    *component = (int)number;
    return true;
}

const char *quote_command(int argc, char **argv, Pool *pool) {
    const char *text = "marlik";
    for (int i = 0; text && i < argc; i++) {
        const char *word = text_for_shell(argv[i], pool);
        text = word ? pool_printf(pool, "%s %s", text, word) : NULL;
    }
    return text;
}

ExitCode report_error(const Error *error) {
    Error shown = *error;
    terminal_disarm(shown.message);
    (void)fprintf(stderr, "marlik: %s\n", shown.message);
    return error->code;
}

bool finish_output(Error *error) {
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           FAILED(error, "cannot write to standard output: %s", strerror(errno));
}

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "cluster/threads.h"
#include "version.h"

static const Command *const commands[] = {
    &run_command,     &plan_command,   &show_command, &effects_command,
    &predict_command, &solve_command,  &next_command, &kernel_command,
    &basis_command,   &update_command, NULL,
};

static bool is_help(const char *argument) {
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static bool asks_for_help(int argc, char **argv) {
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
        if (is_help(argv[i]))
            return true;
    return false;
}

static const Command *command_named(const char *name) {
    for (const Command *const *command = commands; *command; command++)
        if (strcmp((*command)->name, name) == 0)
            return *command;
    return NULL;
}

static void print_overview(void) {
    printf("usage: marlik COMMAND [ARGUMENT]...\n\n"
           "Ranks regression models by their Bayesian evidence, on one core or a cluster.\n\n");
    for (const Command *const *command = commands; *command; command++)
        printf("  %-9s%s\n", (*command)->name, (*command)->summary);
    printf("\nTo start:  mpirun -n 2 marlik run DATA.csv --target COLUMN\n"
           "'marlik COMMAND --help' lists a command's options, and 'marlik --version' the "
           "version.\n");
}

/* Every command line that runs no command. */
static bool explain(int argc, char **argv, Error *error) {
    if (argc < 2)
        return BAD_INPUT(error, "no command given; see 'marlik --help'");
    const bool help = is_help(argv[1]) || strcmp(argv[1], "help") == 0;
    const char *name = help && argc > 2 ? argv[2] : argv[1];
    const Command *command = command_named(name);
    if (command)
        printf("%s", command->help);
    else if (help && argc == 2)
        print_overview();
    else if (strcmp(name, "--version") == 0)
        printf("marlik %s (commit %s)\n", MARLIK_VERSION, MARLIK_COMMIT);
    else
        return BAD_INPUT(error, "unknown command '%s'; see 'marlik --help'", name);
    return finish_output(error);
}

/* malloc would otherwise keep freed blocks of up to 32 MiB, and zero every page of one to use it
 * again. No plan can count that. */
static void return_large_blocks(void) {
    enum { LARGE_BYTES = 8 << 20 };
    (void)mallopt(M_MMAP_THRESHOLD, LARGE_BYTES);
    (void)mallopt(M_TRIM_THRESHOLD, 2 * LARGE_BYTES);
}

int main(int argc, char **argv) {
    return_large_blocks();
    (void)signal(SIGXFSZ, SIG_IGN); /* a write past `ulimit -f` then fails with a message */
    const Command *command = argc > 1 ? command_named(argv[1]) : NULL;
    Error error;
    if (command && !asks_for_help(argc - 1, argv + 1)) {
        use_one_blas_thread();
        /* `run` makes its own reservation, so that one rank can report a failure. */
        const bool ok = command == &run_command || reserve_blas_buffers(1, 0, &error);
        return (int)(ok ? command->main(argc - 1, argv + 1) : report_error(&error));
    }
    return explain(argc, argv, &error) ? EXIT_DONE : (int)report_error(&error);
}

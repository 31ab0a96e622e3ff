/* Reads the bytes as a config, and as a --set option. Whatever is accepted must survive being
 * written and read again, and every model of its grid must have a basis of the stated size. */
#include <stdlib.h>
#include <string.h>

#include "grid/grid.h"
#include "io/config/config.h"

enum { MOST_MODELS = 200, MOST_FUNCTIONS = 2000 }; /* more would only slow the search */

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void require(bool condition) {
    if (!condition)
        abort();
}

static void check_round_trip(const Config *config) {
    Pool pool = {0};
    Error error;
    Config again;
    const char *first = NULL, *second = NULL;
    require(config_format(config, CONFIG_WHOLE, &pool, &first, &error));
    require(config_parse(first, "again", &again, &error));
    require(config_format(&again, CONFIG_WHOLE, &pool, &second, &error));
    require(strcmp(first, second) == 0);
    config_free(&again);
    pool_release(&pool);
}

static void check_grid(const Config *config) {
    const Dataset dataset = {
        .n_inputs = 4,
        .inputs =
            (Column[]){{"x", .scale = {-1, 1, 0, 0.5}},
                       {"Age", .scale = {1, 1e9, 5, 9}, .log_scale = {0, 20, 1, 2, .log = true}},
                       {"2", .scale = {0, 1, 0.5, 0.5}},
                       {"X", .scale = {7, 7, 7, 0}, .log_scale = {2, 2, 2, 0, .log = true}}},
    };
    int n_models = 0;
    for (int e = 0; e < config->n_entries; e++)
        n_models += entry_count_models(&config->entries[e]);
    Grid grid;
    Error error;
    if (n_models > MOST_MODELS || !grid_create(config, &dataset, &grid, &error))
        return;
    for (const Model *model = grid.models; model < grid.models + grid.n_models; model++) {
        for (const Model *other = grid.models; other < model; other++)
            require(strcmp(model->label, other->label) != 0);
        if (model->n_basis > MOST_FUNCTIONS)
            continue;
        marlik_basis *basis = NULL;
        require(model_basis(model, &basis) == MARLIK_OK);
        require(marlik_basis_size(basis) == model->n_basis);
        marlik_basis_free(basis);
    }
    grid_free(&grid);
}

static void check(bool accepted, Config *config, const Error *error) {
    require(accepted || error->code == EXIT_BAD_INPUT);
    if (accepted) {
        check_round_trip(config);
        check_grid(config);
    }
    config_free(config);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const char *text = size ? strndup((const char *)bytes, size) : NULL;
    if (!text)
        return 0;
    Config config;
    Error error;
    check(config_parse(text, "fuzz", &config, &error), &config, &error);
    const JobRequest request = {.path = "data.csv", .target = "t", .settings = {&text, 1}};
    check(config_load(&request, &config, &error), &config, &error);
    free((char *)text);
    return 0;
}

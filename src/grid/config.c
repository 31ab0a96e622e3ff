#include "grid/config.h"

#include <string.h>

#include "base/numbers.h"

const char *config_where(const Config *config, const char *key) {
    for (const Origin *origin = config->origins; origin; origin = origin->next)
        if (strcmp(origin->key, key) == 0)
            return origin->where;
    return config->name ? config->name : "the config";
}

bool config_set_inputs(Config *config, const char *const *names, int count, Error *error) {
    const char **items = POOL_NEW(&config->pool, const char *, count);
    for (int i = 0; items && i < count; i++)
        items[i] = pool_printf(&config->pool, "%s", names[i]);
    TRY(succeeded(pool_status(&config->pool), error));
    config->data.inputs = (Names){items, count};
    return true;
}

int entry_count_models(const ModelEntry *entry) {
    int64_t count = MAX(entry->shrinkages.count, 1);
    for (int p = 0; p < entry->n_parts; p++) {
        const PartEntry *part = &entry->parts[p];
        const int lengths[] = {part->sizes.count, part->widths.count,       part->periods.count,
                               part->forms.count, part->smoothnesses.count, part->neighbours.count};
        for (size_t i = 0; i < COUNT_OF(lengths); i++)
            count = MIN(count * MAX(lengths[i], 1), MAX_MODELS + 1);
    }
    return (int)count;
}

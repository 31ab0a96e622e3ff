#include "rows/dataset.h"

bool dataset_add_note(Dataset *dataset, const char *sentence, Error *error) {
    Names *notes = &dataset->notes;
    const char **items = POOL_NEW(&dataset->pool, const char *, notes->count + 1);
    TRY(succeeded(pool_status(&dataset->pool), error));
    for (int i = 0; i < notes->count; i++)
        items[i] = notes->items[i];
    items[notes->count] = sentence;
    *notes = (Names){items, notes->count + 1};
    return true;
}

int dataset_group_input(const Dataset *dataset) {
    int input = dataset->n_inputs - 1;
    while (input >= 0 && dataset->inputs[input].grouping == GROUP_NONE)
        input--;
    return input;
}

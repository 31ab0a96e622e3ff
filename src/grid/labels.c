#include "grid/labels.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Longer lists of columns are given by their number, and longer sums by their M. */
enum { MAX_NAMES_LENGTH = 16, MAX_LABEL_LENGTH = 72 };

typedef struct {
    char text[MAX_PARTS * 12];
    size_t length;
} Text;

__attribute__((format(printf, 2, 3))) static void append(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text->text + text->length, sizeof text->text - text->length, format, arguments);
    va_end(arguments);
    text->length += strlen(text->text + text->length);
}

static bool is_plain(char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           (letter >= '0' && letter <= '9') || letter == '_';
}

/* "_log_age", or "_log3" for three names that are long or not in ASCII. */
static void append_names(Text *label, const char *tag, Names names) {
    Text list = {.length = 0};
    bool readable = true;
    for (int i = 0; i < names.count && readable; i++) {
        append(&list, "_");
        for (const char *letter = names.items[i]; *letter && readable; letter++) {
            if (is_plain(*letter))
                append(&list, "%c", *letter);
            readable = (unsigned char)*letter < 0x80 && list.length <= MAX_NAMES_LENGTH;
        }
    }
    if (!readable)
        append(label, "_%s%d", tag, names.count);
    else if (names.count > 0)
        append(label, "_%s%s", tag, list.text);
}

static void append_part(Text *label, const marlik_part *part, Names inputs) {
    const marlik_family_info *family = marlik_family_describe(part->family);
    append(label, "%s_%d", family->name, part->size);
    if (family->has_width && part->width != 1)
        append(label, "_w%g", part->width);
    if (part->period > 0)
        append(label, "_p%g", part->period);
    if (part->interactions > 0)
        append(label, "_i%d", part->interactions);
    append(label, "%s%s", part->raw ? "_raw" : "", part->tensor ? "_tensor" : "");
    append_names(label, "of", inputs);
}

void model_name(Model *model, const ModelEntry *entry, Pool *pool) {
    Text label = {.length = 0}, family = {.length = 0};
    for (int p = 0; p < model->n_parts; p++) {
        const char *joint = p ? "+" : "";
        append(&family, "%s%s", joint, marlik_family_describe(model->parts[p].family)->name);
        append(&label, "%s", joint);
        append_part(&label, &model->parts[p], entry->parts[p].inputs);
    }
    if (model->n_parts > 1 && label.length > MAX_LABEL_LENGTH) {
        label.length = 0;
        append(&label, "sum_%d", model->n_basis);
    }
    append_names(&label, "log", entry->log);
    model->label = pool_printf(pool, "%s", label.text);
    model->family = pool_printf(pool, "%s", family.text);
}

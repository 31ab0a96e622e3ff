#include "grid/labels.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Longer lists of columns are given by their number, and longer sums by their M. */
enum { MAX_NAMES_LENGTH = 16, MAX_LABEL_LENGTH = 72, MAX_TUNED_LENGTH = 32 };

/* A tuned model takes the first of these that keeps its label short. */
typedef enum { LABEL_FULL, LABEL_COUNTS, LABEL_SUM } Brevity;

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
static void append_names(Text *label, const char *tag, Names names, Brevity brevity) {
    Text list = {.length = 0};
    bool readable = brevity == LABEL_FULL || names.count == 0;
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

static void append_settings(Text *label, const Setting *settings, const void *record) {
    for (const Setting *setting = settings; setting->attribute; setting++) {
        const double value = setting_value(setting, record);
        if (value == setting->usual)
            continue;
        append(label, "%s", setting->tag);
        if (value == AUTO && setting->is_tag_auto)
            continue;
        if (setting->choice || value == AUTO)
            append(label, "%s", setting->choice ? setting->choice((int)value) : "auto");
        else if (setting->type != SETTING_FLAG)
            append(label, "%.*g", setting->type == SETTING_INT ? 10 : 6, value);
    }
}

static Text label_of(const Model *model, const ModelEntry *entry, Brevity brevity) {
    Text label = {.length = 0};
    for (int p = 0; p < spec_count_pieces(&model->spec); p++) {
        const SpecPiece piece = spec_piece(&model->spec, p);
        append(&label, "%s%s", p ? "+" : "", piece.family);
        append_settings(&label, piece.settings, piece.record);
        append_names(&label, "of", entry->parts[p].inputs, brevity);
    }
    if (model->spec.n_parts > 1 && (label.length > MAX_LABEL_LENGTH || brevity == LABEL_SUM)) {
        label.length = 0;
        append(&label, "sum_%d", model->n_basis);
    }
    const Shrinkage shrinkage = model->spec.shrinkage;
    if (shrinkage != SHRINKAGE_UNIFORM)
        append(&label, "_%s", shrinkage == SHRINKAGE_RELEVANCE ? "rel" : shrinkage_name(shrinkage));
    append_names(&label, "log", entry->log, brevity);
    return label;
}

void model_name(Model *model, const ModelEntry *entry, Pool *pool) {
    Text label = label_of(model, entry, LABEL_FULL), family = {.length = 0};
    for (Brevity brevity = LABEL_COUNTS; brevity <= LABEL_SUM; brevity++)
        if (model->type->is_tuned && label.length > MAX_TUNED_LENGTH)
            label = label_of(model, entry, brevity);
    for (int p = 0; p < spec_count_pieces(&model->spec); p++)
        append(&family, "%s%s", p ? "+" : "", spec_piece(&model->spec, p).family);
    model->label = pool_printf(pool, "%s", label.text);
    model->family = pool_printf(pool, "%s", family.text);
}

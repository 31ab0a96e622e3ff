#include "io/config/document.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "base/text.h"

struct YamlWriter {
    yaml_emitter_t emitter;
    yaml_event_t event;
    FILE *stream;
    char *text;
    size_t length;
    bool failed;
    const char *not_utf8; /* a text that was left out */
};

/* Hands over writer->event, if it could be made. */
static void emit(YamlWriter *writer, int initialized) {
    if (initialized && writer->failed)
        yaml_event_delete(&writer->event);
    else if (!initialized || !yaml_emitter_emit(&writer->emitter, &writer->event))
        writer->failed = true;
}

static void emit_scalar(YamlWriter *writer, const char *text, yaml_scalar_style_t style) {
    emit(writer, yaml_scalar_event_initialize(&writer->event, NULL, NULL, (yaml_char_t *)text, -1,
                                              true, true, style));
}

YamlWriter *writer_new(void) {
    YamlWriter *writer = calloc(1, sizeof *writer);
    if (!writer)
        return NULL;
    writer->stream = open_memstream(&writer->text, &writer->length);
    writer->failed = !yaml_emitter_initialize(&writer->emitter) || !writer->stream;
    if (!writer->failed) {
        yaml_emitter_set_output_file(&writer->emitter, writer->stream);
        yaml_emitter_set_unicode(&writer->emitter, true);
        yaml_emitter_set_width(&writer->emitter, -1);
    }
    emit(writer, yaml_stream_start_event_initialize(&writer->event, YAML_UTF8_ENCODING));
    emit(writer, yaml_document_start_event_initialize(&writer->event, NULL, NULL, NULL, true));
    return writer;
}

bool writer_finish(YamlWriter *writer, Pool *pool, const char **text, Error *error) {
    emit(writer, yaml_document_end_event_initialize(&writer->event, true));
    emit(writer, yaml_stream_end_event_initialize(&writer->event));
    yaml_emitter_delete(&writer->emitter);
    const bool closed = writer->stream && fclose(writer->stream) == 0;
    const char *not_utf8 = writer->not_utf8;
    *text = closed && !writer->failed ? pool_printf(pool, "%s", writer->text) : NULL;
    free(writer->text);
    free(writer);
    if (not_utf8)
        return BAD_INPUT(error,
                         "the name '%s' is not UTF-8, so the results cannot store it; rename it",
                         not_utf8);
    return *text || succeeded(MARLIK_NO_MEMORY, error);
}

void writer_open(YamlWriter *writer, NodeKind kind, bool one_line) {
    if (kind == NODE_MAP)
        emit(writer, yaml_mapping_start_event_initialize(&writer->event, NULL, NULL, true,
                                                         one_line ? YAML_FLOW_MAPPING_STYLE
                                                                  : YAML_BLOCK_MAPPING_STYLE));
    else
        emit(writer, yaml_sequence_start_event_initialize(&writer->event, NULL, NULL, true,
                                                          one_line ? YAML_FLOW_SEQUENCE_STYLE
                                                                   : YAML_BLOCK_SEQUENCE_STYLE));
}

void writer_close(YamlWriter *writer, NodeKind kind) {
    emit(writer, kind == NODE_MAP ? yaml_mapping_end_event_initialize(&writer->event)
                                  : yaml_sequence_end_event_initialize(&writer->event));
}

void writer_word(YamlWriter *writer, const char *format, ...) {
    char word[64];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(word, sizeof word, format, arguments);
    va_end(arguments);
    emit_scalar(writer, word, YAML_PLAIN_SCALAR_STYLE);
}

void writer_number(YamlWriter *writer, double value) {
    const NumberText number = number_text(value);
    const int n_digits = (int)strcspn(number.text, ".e");
    if (number.text[n_digits] == 'e') /* readers of YAML 1.1 take 1e-05 for a word */
        writer_word(writer, "%.*s.0%s", n_digits, number.text, number.text + n_digits);
    else
        writer_word(writer, "%s", number.text);
}

void writer_text(YamlWriter *writer, const char *text) {
    if (text_is_utf8(text))
        emit_scalar(writer, text, YAML_DOUBLE_QUOTED_SCALAR_STYLE);
    else
        writer->not_utf8 = text;
}

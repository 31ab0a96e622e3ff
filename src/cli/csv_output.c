#include "cli/csv_output.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/terminal.h"
#include "io/table/table.h"
#include "io/whole_file.h"

static FILE *open_temporary(CsvOutput *output, const char *path, const struct stat *existing) {
    char resolved[PATH_MAX]; /* so that a link is followed and not replaced */
    output->destination =
        pool_printf(&output->pool, "%s", realpath(path, resolved) ? resolved : path);
    char *name =
        output->destination ? pool_printf(&output->pool, "%s.XXXXXX", output->destination) : NULL;
    const int file = name && (!existing || access(path, W_OK) == 0) ? mkstemp(name) : -1;
    if (file < 0)
        return NULL;
    output->temporary = name;
    const mode_t mask = umask(0);
    (void)umask(mask);
    /* Not every file system has modes. */
    (void)fchmod(file, existing ? existing->st_mode & 0777 : 0666 & ~mask);
    return fdopen(file, "w");
}

bool csv_output_open(CsvOutput *output, const char *path, Error *error) {
    struct stat status;
    if (!path || strcmp(path, "-") == 0 || is_same_file(path, "/dev/stdout"))
        *output = (CsvOutput){stdout, .name = "to standard output"};
    else if (stat(path, &status) != 0)
        output->stream = open_temporary(output, output->name = path, NULL);
    else if (table_is_hdf5(path))
        return BAD_INPUT(error, "the CSV output would replace the HDF5 file %s; name another file",
                         path);
    else if (S_ISREG(status.st_mode))
        output->stream = open_temporary(output, output->name = path, &status);
    else
        output->stream = fopen(output->name = path, "w");
    return output->stream || BAD_INPUT(error, "cannot write %s: %s", path, strerror(errno));
}

static bool write_failed(const CsvOutput *output, Error *error) {
    return FAILED(error, "cannot write %s: %s", output->name, strerror(errno));
}

bool csv_output_close(CsvOutput *output, bool ok, Error *error) {
    if (output->stream && (output->stream == stdout ? fflush : fclose)(output->stream) != 0)
        ok = ok && write_failed(output, error);
    if (output->temporary) {
        ok = ok && publish_file(output->temporary, output->destination, error);
        if (!ok)
            (void)unlink(output->temporary);
    }
    pool_release(&output->pool);
    return ok;
}

static void begin_cell(CsvOutput *output) {
    if (output->in_row)
        putc_unlocked(',', output->stream);
    output->in_row = true;
}

void csv_put_number(CsvOutput *output, double value) {
    begin_cell(output);
    if (!isnan(value))
        fputs_unlocked(number_text(value).text, output->stream);
}

void csv_put_text(CsvOutput *output, const char *text) {
    begin_cell(output);
    const bool quoted = strpbrk(text, ",;\"") != NULL;
    const char lead = text[strspn(text, " ")];
    fprintf(output->stream, "%s%s", quoted ? "\"" : "", lead && strchr("=+-@", lead) ? "'" : "");
    for (; *text; text++) {
        const int control = terminal_control_length(text);
        if (*text == '"')
            putc('"', output->stream);
        putc(control ? '?' : *text, output->stream);
        text += control > 1;
    }
    fputs(quoted ? "\"" : "", output->stream);
}

bool csv_end_row(CsvOutput *output, Error *error) {
    output->in_row = false;
    putc_unlocked('\n', output->stream);
    return !ferror_unlocked(output->stream) || write_failed(output, error);
}

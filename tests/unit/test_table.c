#include "check.h"

#include <string.h>

#include "io/table/table.h"
#include "memory_file.h"

/* Reads two columns, two rows at a time, into text such as "1.5 2|3 nan|", or gives the message. */
static const char *read_bytes(const char *bytes, size_t size, const char *x, const char *t,
                              bool with_lines) {
    static Error error;
    static char text[256];
    const MemoryFile file = memory_file(bytes, size);
    Table *table = NULL;
    int columns[2], length = 0;
    double values[4];
    int64_t lines[2];
    TableBlock block = {2, values, lines, 2};
    text[0] = '\0';
    bool ok = table_open(file.path, &(LineRange){0}, &table, &error) &&
              table_choose_header(table, x, &error) && table_require(table, x, columns, &error) &&
              table_require(table, t, columns + 1, &error) &&
              table_select(table, columns, 2, &error);
    while (ok && block.n_rows == 2 && (ok = table_read(table, &block, &error)))
        for (int i = 0; i < block.n_rows; i++) {
            length = length > 200 ? 0 : length; /* of a long file, only the end */
            if (with_lines)
                length += sprintf(text + length, "%d: ", (int)lines[i]);
            length += sprintf(text + length, "%g %g|", values[i], values[2 + i]);
        }
    table_close(table);
    close(file.descriptor);
    return ok ? text : error.message;
}

typedef struct {
    const char *file, *expected;
    const char *x, *t; /* "x" and "t" if NULL */
} Case;

static void check(Case each, bool refused) {
    const char *found = read_bytes(each.file, strlen(each.file), each.x ? each.x : "x",
                                   each.t ? each.t : "t", false);
    if (refused ? !strstr(found, each.expected) : strcmp(found, each.expected) != 0)
        fail_msg("from\n%s\ncame\n%s\nand not\n%s", each.file, found, each.expected);
}

#define READS(text, ...) check((Case){.file = text, .expected = __VA_ARGS__}, false)
#define REFUSES(text, ...) check((Case){.file = text, .expected = __VA_ARGS__}, true)
#define COLUMNS(first, second) .x = (first), .t = (second)
#define CLEAN "1.5 2|3 -4|"

static void separators_and_line_ends(UNUSED_STATE) {
    READS("x,t\n1.5,2\n3,-4\n", CLEAN);
    READS("x;t\r\n1,5;2\r\n3;-4", CLEAN);
    READS("x\tt\r1,5\t2\r3\t-4\r", CLEAN);
    READS("x|t\n1.5|2\n3|-4\n", CLEAN);
    READS("  x \t  t \n 1.5   2\n\t3\t\t-4  \n", CLEAN);
    READS("x,\tt\n1.5,\t2\n3,\t-4\n", CLEAN);
    READS("\xef\xbb\xbfx,t\n\n1.5,2\n  \n,\n3,-4\n,,\n\n", CLEAN);
    READS("x,t,\n1.5,2,\n3,-4,\n", CLEAN);
    READS("x,t\n1.5,2,\n3,-4\n", CLEAN);
    READS("x,t,\n1.5,2\n3,-4\n", CLEAN);
    READS("sep=;\nx;t\n1.5;2\n3;-4\n", CLEAN);
    READS("sep=;\n1,5;2\n3;-4\n", CLEAN, COLUMNS("1", "2"));
}

static void quotes(UNUSED_STATE) {
    READS("\"x\" , \" t \"\n\"1.5\", \" 2\"\n 3 ,\"-4\"\n", CLEAN);
    READS("x,t\n\"1,5\",2\n3,-4\n", CLEAN);
    READS("\"x\" \"a b\" \"t\"\n1.5 \"\" 2\n3 \"c d\" -4\n", CLEAN);
    READS("x,note,t\n1.5,\"a,\"\"b\"\"\n# 7,8\",2\n3,5\" pipe,-4\n", CLEAN);
    READS("x,note,t\n1.5,a;b 1 2 3,2\n3,c;d 4 5 6,-4\n", CLEAN);
    REFUSES("x,t\n1,2\n\"3,4\n5,6\n", ":3: a quote");
    REFUSES("x;t\n\"3;4\n5;6\n", ":2: a quote");
    REFUSES("n,x,t\n\"a,1,2\nb,3,4\n\"c\",5,6\n", ":2: a quote");
}

static void lines_above_the_rows(UNUSED_STATE) {
    READS("# a, \"b\n#c\nx,t\n# d\n1.5,2\n#9,9\n3,-4\n# end", CLEAN);
    READS("Trial 7\n\nx,t\n1.5,2\n3,-4\n", CLEAN);
    READS("Strength, by mix\nx,t\n1.5,2\n3,-4\n", CLEAN);
    READS("Rows,2\nYear,2024\n\nx,t\n1.5,2\n3,-4\n", CLEAN);
    READS("Title,,\nRows,2,\n,,\nn,x,t\na,1.5,2\nb,3,-4\n", CLEAN);
    READS("The \"first\" run\nx t\n1.5 2\n3 -4\n", CLEAN);
    READS("x,t\nm,kg\n1.5,2\n3,-4\n", CLEAN);
    READS("TOA5,a,b,c,d\nn,x,t\nRN,m,-\n,,Avg\n1,1.5,2\n2,3,-4\n", CLEAN);
    REFUSES("x,t\n1,kg\n1,2\n3,4\n", ":2: column 't': 'kg' is not a number");
    REFUSES("x,t\ns,x\n1,2\n3,4\n", "units");
    READS("x\nm\n1\n2\n", "1 1|2 2|", COLUMNS("x", "x"));
    REFUSES("x,t\n1,2,3\n4,5,6\n", "line 1 is not a header");
    READS("x t\n------\n1.5 2\n3 -4\n------\n", CLEAN);
}

#define FIVE_ROWS "1 2 0\n3 4 0\n5 6 0\n7 8 0\n9 0 0\n"
#define FIVE "1 2|3 4|5 6|7 8|9 0|"

static void the_longest_run_is_the_table(UNUSED_STATE) {
    READS("% Model: a\n% Nodes: 5\n% x t u (K)\n" FIVE_ROWS, FIVE, COLUMNS("1", "2"));
    READS("TITLE = a\nZONE I=5, F=P\n" FIVE_ROWS, FIVE, COLUMNS("1", "2"));
    READS("Gain (dB) 20\nDelay 0.1\nloop count 0\n\nx\tt\tgap width\n1.5\t2\t0\n3\t-4\t0\n", CLEAN);
    READS("1 2\nversion build\n\n1 2 3\nx t u\n" FIVE_ROWS, FIVE);
    READS("lat lon\n52 13\n\nx t u\n" FIVE_ROWS, FIVE);
    READS("x t u\n" FIVE_ROWS "Loop time of 1.2 on 1\n99% CPU use\nPairs: 0 0 1\n", FIVE);
    READS("x t u\n" FIVE_ROWS "Elapsed: 12 s\n", FIVE);
    READS("x t u\n" FIVE_ROWS "5 rows selected in all\n", FIVE);
}

static void a_doubt_about_the_table_gives_the_lines(UNUSED_STATE) {
    REFUSES("x t u\n" FIVE_ROWS "\nx t u\n" FIVE_ROWS, "--lines 1..7 or --lines 8..");
    REFUSES("x t u\n" FIVE_ROWS "a b\n1 2\n3 4\n5 6\n", "--lines 1..6 or --lines 7..");
    REFUSES("a b\n1 2\n3 4\n5 6\nx t u\n" FIVE_ROWS, "--lines 1..4 or --lines 5..");
    REFUSES("n a b c\nA 1 2 0\nB 3 4 0\nC 5 6 0\nx t u\n" FIVE_ROWS, "--lines 1..4 or");
    REFUSES("x t u\n" FIVE_ROWS "n a b c\nA 1 2 0\nB 3 4 0\nC 5 6 0\n", "--lines 1..6 or");
    READS("a = 1 2 3\nb = 1 2 3\nc = 1 2 3\nx t u\n" FIVE_ROWS, FIVE);
    REFUSES("x t u\n1 2 3\nx t u\n" FIVE_ROWS, "--lines 1..2 or --lines 3..");
    REFUSES("5\n" FIVE_ROWS, "--lines 2..", COLUMNS("1", "2"));
    REFUSES("n,x,t\na,1,2\nb,3,4\nMean,2,3\nSD,1,1\n", "--lines 1..3");
    REFUSES(",x,t\n0,1,2\n1,3,4\ncount,2,2\nmean,2,3\n50%,2,3\nmax,3,4\n", "--lines 1..3");
    READS("n,x,t\nND,1.5,2\nSD,3,-4\n", CLEAN);
}

static void tangled_numbers_are_named(UNUSED_STATE) {
    REFUSES("x u t\n1.0 7.4-12.8\n2.0 7.5-12.6\n", ":2: '7.4-12.8' seems to be numbers that run");
    REFUSES("x u t\n1 2.0 3.0\n1 2.0 3.0\n1 7.4-12.8\n", ":4: '7.4-12.8' seems to be");
    REFUSES("# x f\n1\t(7.4 1 0)\n2\t(7.5 2 0)\n", ":2: '(7.4' opens a list", COLUMNS("1", "3"));
    READS("x age t\n1.5 0.5-1.5 2\n3 1.5-2.5 -4\n", CLEAN);
    REFUSES("{\"x\": 1, \"t\": 2}\n", "it is JSON");
}

static void headers_of_other_programs(UNUSED_STATE) {
    READS("\"x\" \"t\"\n\"7\" 1.5 2\n\"3\" 3 -4\n", CLEAN);
    READS("x\tt\n1\t1.5\t2\n2\t3\t-4\n", CLEAN);
    READS("x t\n0 1.5 2\n1 3 -4\n\n[2 rows x 2 columns]\n", CLEAN);
    READS("x,t\nann,1.5,2\nbob,3,-4\n", CLEAN);
    READS("My results\n1 1.5 2\n2 3 -4\n", CLEAN, COLUMNS("2", "3"));
    READS("Two words\nb = 1 2 3\nData: x t\n1.5 2\n3 -4\n", CLEAN);
    READS("% x t\n1.5 2\n3 -4\n", CLEAN);
    READS("# a\n@ title \"a\"\n@TYPE xy\n1.5 2\n3 -4\n&\n", CLEAN, COLUMNS("1", "2"));
    READS(
        "% a\n@relation r\n@attribute x real\n@ATTRIBUTE 'a t' real\n@data\n1.5,2\n% b\n3,-4\n%\n",
        CLEAN, COLUMNS("x", "a t"));
    READS("@x,%t\n1.5,2\n3,-4\n", CLEAN, COLUMNS("@x", "%t"));
    READS("?,4,1.5,2\n5,2,3,-4\n", CLEAN, COLUMNS("3", "4"));
    REFUSES("oops,4,1.5,2\n5,2,3,-4\n6,1,2,3\n", "may be a damaged row", COLUMNS("4", "2"));
}

static void text_below_the_rows(UNUSED_STATE) {
    READS("x,t\n1.5,2\n3,-4\n\nx: load\nt: length, in mm\n", CLEAN);
    READS("x,t\n1.5,2\n3,-4\nSource: us,\n", CLEAN);
    READS("x t\n1.5 2\n3 -4\n\nMade in 2024\n", CLEAN);
    READS("n,x,t\na,1.5,2\nb,3,-4\nc,,\n", CLEAN "nan nan|");
    REFUSES("x,t\n1.5,2\nnote\n3,-4\n", ":3: the row has 1 field");
    REFUSES("n,x,t\na,1.5,2\nb,3,-4\nc,5", ":4: the row has 2 fields");
}

static void files_without_a_header(UNUSED_STATE) {
    READS("1.5,2\n3,-4\n", CLEAN, COLUMNS("1", "2"));
    READS("1,5;2\n3;-4\n", CLEAN, COLUMNS("1", "2"));
    READS("1,5\n2,7\n", "1 5|2 7|", COLUMNS("1", "2"));
    READS("a,1.5,2\nb,3,-4\n", CLEAN, COLUMNS("2", "3"));
    READS("Results of trial 7\n1.5 2\n3 -4\n", CLEAN, COLUMNS("1", "2"));
    READS("My results\n1.5,2\n3,-4\n", CLEAN, COLUMNS("1", "2"));
    READS("NA,NA\n,2\n1.5,2\n", "nan nan|nan 2|1.5 2|", COLUMNS("1", "2"));
    READS("# x t\n1.5 2\n3 -4\n", CLEAN);
    READS("# x t\n1.5 2\n3 -4\n", CLEAN, COLUMNS("1", "2"));
    REFUSES("1,2\n3,4,5\n6,7,8\n", ":1: the row has 2 fields", COLUMNS("1", "2"));
    REFUSES("1.5,2\n3,4\n", "it has no header");
}

static void names(UNUSED_STATE) {
    READS("X,T\n1.5,2\n3,-4\n", CLEAN);
    READS("X,x,t\n0,1.5,2\n0,3,-4\n", CLEAN);
    READS("Größe,ВЕС\n1.5,2\n3,-4\n", CLEAN, COLUMNS("GRÖßE", "вес"));
    READS("年齢,λόγος\n1.5,2\n3,-4\n", CLEAN, COLUMNS("年齢", "ΛΌΓΟΣ"));
    READS("a,a,x,t\n0,0,1.5,2\n0,0,3,-4\n", CLEAN);
    READS("400,t\n1.5,2\n3,-4\n", CLEAN, COLUMNS("400", "t"));
    READS("400,410,420\n1.5,0.1,2.0\n3.0,0.2,-4.0\n", CLEAN, COLUMNS("400", "420"));
    READS(",0,1\n0,1.5,2.0\n1,3.0,-4.0\n", CLEAN, COLUMNS("0", "1"));
    REFUSES("0,1,2\n0.1,1.5,2.0\n0.2,3.0,-4.0\n", "names or data", COLUMNS("1", "2"));
    REFUSES("x,x,t\n1,2,3\n", "both column 1 ('x') and 2");
    REFUSES("Ab,aB,t\n1,2,3\n", "both column 1", COLUMNS("ab", "t"));
    REFUSES("a,b\n1,2\n", "no column 'x'; its columns are 'a', 'b'");
}

static void missing_cells_and_single_columns(UNUSED_STATE) {
    READS("x,t\n,2\nNA,NaN\n#N/A,1\n3,#NULL!\n", "nan 2|nan nan|nan 1|3 nan|");
    READS("x\tt\n\t2\n3\t\n4\t5\n", "nan 2|3 nan|4 5|");
    READS("x,t\n1,\n2,\n", "1 nan|2 nan|");
    READS("x,t\n", "");
    READS("x,t\n?,2\n***,NULL\n-,1\n3,.\n", "nan 2|nan nan|nan 1|3 nan|");
    READS("x\n1,5\n\"\"\n3\n", "1.5 1.5|nan nan|3 3|", COLUMNS("x", "x"));
    READS("my x\n1.5\n3\n", "1.5 1.5|3 3|", COLUMNS("my x", "my x"));
    READS("1.5\n3\n", "1.5 1.5|3 3|", COLUMNS("1", "1"));
}

static void hashes_inside_data(UNUSED_STATE) {
    READS("x,n,t\n1.5,#1,2\n3,# 2,-4\n", CLEAN);
    READS("n,x,t\n#1,1.5,2\n#2,3,-4\n", CLEAN);
    READS("#,x,t\n1,1.5,2\n2,3,-4\n", CLEAN);
    REFUSES("n,x,t\na,1,2\n#2,3,4\nb,5,6\n", ":3: this could be a comment or a row");
    REFUSES("x,t\n1,2\n#DIV/0!,3\n4,5\n", ":3: column 'x': '#DIV/0!' is not a number");
    REFUSES("x,t\n1,2\n3,4 # note\n5,6\n", ":3: column 't'");
}

static void ambiguous_numbers(UNUSED_STATE) {
    READS("x;t\n1,234;2\n3;0,5\n", "1.234 2|3 0.5|");
    READS("x;t;u\n1,234;2;0,5\n", "1.234 2|");
    READS("x;t\n1.234;2.345\n3.456;4.567\n", "1.234 2.345|3.456 4.567|");
    REFUSES("x;t\n1,234;2\n987;4\n", ":2: column 'x': '1,234' is ambiguous");
    REFUSES("x;t\n1.234;2\n987;4\n", ":2: column 'x': '1.234' is ambiguous");
    REFUSES("x;t\n1;2,5\n1.234;4\n", ":3: column 'x': '1.234' is ambiguous");
    REFUSES("x,t\n\"1,234\",2.5\n", ":2: column 'x': '1,234' is ambiguous");
    REFUSES("x,t\n1,2\n\"1,234.5\",2\n", ":3: column 'x': '1,234.5' seems to have thousands");
    REFUSES("x;t\n1 234,5;2 345,5\n", "thousands");
    REFUSES("x,t\n1,2\n1,234.5,2\n3,4\n", ":3: the row has 3 fields");
}

static void damaged_rows(UNUSED_STATE) {
    REFUSES("x,t\nabout 1,2\n3,4\n5,6\n", ":2: column 'x': 'about 1' is not a number");
    REFUSES("x,t\n1,2\n3,-inf\n", ":3: column 't': '-inf' is infinite");
    REFUSES("x,t\n1\n3,4\n5,6\n", ":2: the row has 1 field,");
    REFUSES("x,t\n1,2\n3", ":3: the row has 1 field,");
    REFUSES("x,u,t,\n1,2,3,\n4,5,\n6,7,8,\n", ":3: the row has 3 fields");
    REFUSES("x,t\n1,2\nx,t\n3,4\n", ":3: the line has words");
    REFUSES("x,t\n1,2\n\x1b[2J,4\n", "'?[2J'");
    REFUSES("n,x,t\na,1,2\nb,3,4\nTotal,4,6\n", ":4: the last row seems to be a total");
    REFUSES("n,x,t\na,1,2\nb,3,4\nAverage,2,3\n", ":4: the last row seems to be a total or mean");
    REFUSES("n,x,t\na,1,2\nb,3,4\nMean:,2,3\nStd. Dev.,1,1\n", ":4: the last rows");
    REFUSES("n,x,t\na,1,2\nb,3,4\nTotal,4,6\nPercent,40,60\n", ":4: the last rows");
    READS("n,x,t\ntotal,1.5,2\ntotal,3,-4\n", CLEAN);
    REFUSES("", "empty");
}

static void encodings(UNUSED_STATE) {
    READS("x,\u00a0t\n1.5\u00a0 ,2\n3,\u00a0-4\n", CLEAN);
    const char capitals[] = "GRÖSSE,t\n1.5,2\n3,-4\n";
    assert_string_equal(read_bytes(capitals, strlen(capitals), "größe", "t", false), CLEAN);
    READS("# caf\xe9\nx,n,t\n1.5,\xe9,2\n3,b,-4\n", CLEAN);
    REFUSES("x,t,\xb0 C\n1,2,3\n", ":1: the name of column 3 is not in the UTF-8");
    const char utf16[] = "\xff\xfex\0,\0t\0\n\0", holed[] = "x,t\n1,2\n3,4\0\0\0";
    assert_non_null(strstr(read_bytes(utf16, sizeof utf16 - 1, "x", "t", false), "UTF-16"));
    assert_non_null(strstr(read_bytes(holed, sizeof holed - 1, "x", "t", false), ":3: a NUL"));
}

static void line_numbers_count_every_kind_of_line(UNUSED_STATE) {
    const char file[] = "# c\r\nx,n,t\n\r1,\"a\nb\",2\r\n#\n3,c,4";
    assert_string_equal(read_bytes(file, strlen(file), "x", "t", true), "4: 1 2|7: 3 4|");
}

/* `head`, `count` times `middle`, and `tail`. */
static void assert_long_file_ends(const char *head, const char *middle, int count, const char *tail,
                                  const char *expected) {
    char *file = malloc(strlen(head) + count * strlen(middle) + strlen(tail) + 1);
    char *end = stpcpy(file, head);
    for (int i = 0; i < count; i++)
        end = stpcpy(end, middle);
    end = stpcpy(end, tail);
    const char *found = read_bytes(file, end - file, "x", "t", true);
    free(file);
    if (!strstr(found, expected))
        fail_msg("%s", found);
}

static void long_files(UNUSED_STATE) {
    /* Rows of five bytes put a CR at the end of some read of the file. */
    assert_long_file_ends("x,t\r\n", "1,2\r\n", 300000, "7,8\r\n", "300002: 7 8|");
    assert_long_file_ends("x,t\n", "1,\n", 5000, "7,8\n", "5002: 7 8|");
    assert_long_file_ends("x;t\n", "1,234;2\n", 5000, "0,5;8\n", "5002: 0.5 8|");
    assert_long_file_ends("x;t\n", "1,234;2\n", 5000, "0.5;8\n", ":2: column 'x': '1,234'");
    assert_long_file_ends("", "# a long preamble\n", 50000, "x,t\n7,8\n", "50002: 7 8|");
    assert_long_file_ends("x,t", ",a", TABLE_MAX_COLUMNS, "\n", "limit of 100000 columns");
    assert_long_file_ends("x,t\n", "1234567890123456", 1 + (1 << 20), "\n", "limit of 16 MiB");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(separators_and_line_ends),
        cmocka_unit_test(quotes),
        cmocka_unit_test(lines_above_the_rows),
        cmocka_unit_test(the_longest_run_is_the_table),
        cmocka_unit_test(a_doubt_about_the_table_gives_the_lines),
        cmocka_unit_test(tangled_numbers_are_named),
        cmocka_unit_test(headers_of_other_programs),
        cmocka_unit_test(text_below_the_rows),
        cmocka_unit_test(files_without_a_header),
        cmocka_unit_test(names),
        cmocka_unit_test(missing_cells_and_single_columns),
        cmocka_unit_test(hashes_inside_data),
        cmocka_unit_test(ambiguous_numbers),
        cmocka_unit_test(damaged_rows),
        cmocka_unit_test(encodings),
        cmocka_unit_test(line_numbers_count_every_kind_of_line),
        cmocka_unit_test(long_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

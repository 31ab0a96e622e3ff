#include "io/table/foreign.h"

#include <string.h>

#include "base/numbers.h"
#include "base/text.h"

typedef struct {
    const char *magic; /* its first bytes */
    const char *name;
    const char *before, *after; /* the command, around the file's name */
} ForeignFormat;

#define PYTHON(code) "python3 -c 'import sys, " code "'", "> converted.csv"
/* An index with a name is a column of the user's; one without only numbers the rows. */
#define PANDAS(reading)                                                                            \
    PYTHON("pandas; f = sys.argv[1]; t = pandas." reading                                          \
           "; t.to_csv(sys.stdout, index=any(t.index.names))")
#define EXCEL(what)                                                                                \
    what " (the command takes only its first sheet)", PANDAS("read_excel(f, sheet_name=0)")
#define JSON "JSON", PANDAS("read_json(f, convert_dates=False)")
#define STATA "a Stata file", PANDAS("read_stata(f)")
#define NETCDF "a classic netCDF file", "nccopy -k nc4", "converted.nc"

static const ForeignFormat formats[] = {
    {"PK\3\4", EXCEL("a zip archive, such as an Excel workbook")},
    {"\xd0\xcf\x11\xe0", EXCEL("an Excel 97 workbook")},
    {"PAR1\x15", "a Parquet file", PANDAS("read_parquet(f)")},
    {"ARROW1", "a Feather file", PANDAS("read_feather(f)")},
    {"{\"", "JSON, with a row on each line",
     PANDAS("read_json(f, lines=True, convert_dates=False)")},
    {"[{", JSON},
    {"[\n", JSON},
    {"{\n", JSON},
    {"<stata_dta>", STATA},
    {"q\2\1", STATA},
    {"r\2\1", STATA},
    {"s\2\1", STATA},
    {"$FL2@", "an SPSS file", PANDAS("read_spss(f)")},
    {"\x93NUMPY", "a NumPy array",
     PYTHON("numpy; numpy.savetxt(sys.stdout, numpy.load(sys.argv[1]), delimiter=\",\")")},
    {"MATLAB 5.0 MAT-file", "a MATLAB file older than version 7.3",
     "python3 -c 'import sys, h5py, scipy.io; h5py.File(\"converted.h5\", \"x\").update({k: "
     "v.squeeze() for k, v in scipy.io.loadmat(sys.argv[1]).items() if k[0] != \"_\"})'",
     ""},
    {"CDF\1", NETCDF},
    {"CDF\2", NETCDF},
    {"CDF\5", NETCDF},
    {"\x89HDF", "HDF5 in a pipe or under gzip", "gzip -dcf", "> converted.h5"},
    {"BZh91AY", "compressed by bzip2", "bzip2 -dc", "> converted.csv"},
    {"\3757zXZ", "compressed by xz", "xz -dc", "> converted.csv"},
    {"\x28\xb5\x2f\xfd", "compressed by zstd", "zstd -dc", "> converted.csv"},
};

static const char *advise(const ForeignFormat *format, const char *path, Pool *pool) {
    const char *word = text_for_shell(path, pool);
    return word ? pool_printf(
                      pool, "it is %s, which marlik does not read; convert it with: %s %s%s%s",
                      format->name, format->before, word, *format->after ? " " : "", format->after)
                : NULL;
}

bool foreign_check(const char *path, const char *bytes, int64_t length, Pool *pool, Error *error) {
    for (const ForeignFormat *format = formats; format < formats + COUNT_OF(formats); format++) {
        const size_t size = strlen(format->magic);
        if ((size_t)length < size || memcmp(bytes, format->magic, size) != 0)
            continue;
        const char *advice = advise(format, path, pool);
        return succeeded(pool_status(pool), error) && BAD_INPUT(error, "%s: %s", path, advice);
    }
    return true;
}

const char *foreign_pandas_advice(const char *path, Pool *pool) {
    return advise(&(ForeignFormat){"", "a pandas store", PANDAS("read_hdf(f)")}, path, pool);
}

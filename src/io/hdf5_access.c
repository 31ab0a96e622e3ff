#include "io/hdf5_access.h"

#include <stdbool.h>

hid_t hdf5_access(void) {
    (void)H5dont_atexit(); /* fails, harmlessly, on every call but the first */
    (void)H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    if (access >= 0 && H5Pset_file_locking(access, false, true) < 0) {
        (void)H5Pclose(access);
        return H5I_INVALID_HID;
    }
    return access;
}

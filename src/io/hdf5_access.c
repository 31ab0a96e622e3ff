#include "io/hdf5_access.h"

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

bool hdf5_is_file(const char *path) {
    const hid_t access = hdf5_access();
#if H5_VERSION_GE(1, 12, 0)
    const bool found = H5Fis_accessible(path, access) > 0;
#else
    const bool found = H5Fis_hdf5(path) > 0;
#endif
    (void)H5Pclose(access);
    return found;
}

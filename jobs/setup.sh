#!/usr/bin/env bash
# Installs those Debian packages that are missing for the named purposes. On other systems, or with
# MARLIK_INSTALL=no, it only names what is needed. Under environment.yml there is nothing to do.
#
#   jobs/setup.sh [build] [report] [test] [lint] [bench]        the default is build
set -euo pipefail

packages=() # for Debian and its relatives
needs=()    # the same, in words

add_purpose() {
    case $1 in
    build)
        packages+=(gcc libc6-dev make cmake pkg-config openmpi-bin libopenmpi-dev libopenblas-dev
            liblapacke-dev libscalapack-openmpi-dev libhdf5-dev libyaml-dev libxxhash-dev
            zlib1g-dev libmuparser-dev)
        needs+=("GCC or Clang, make, CMake 3.20, pkg-config, MPI, BLAS, LAPACK with LAPACKE"
            "ScaLAPACK, HDF5, libyaml, xxHash, zlib, muparser")
        ;;
    report)
        packages+=(python3 python3-numpy python3-matplotlib python3-xarray python3-h5netcdf
            python3-h5py python3-pandas)
        needs+=("Python 3 with NumPy, matplotlib, xarray, h5netcdf, h5py and pandas")
        ;;
    test)
        add_purpose build
        add_purpose report
        packages+=(libcmocka-dev python3-pytest python3-scipy python3-sklearn python3-mpmath
            python3-netcdf4 python3-threadpoolctl netcdf-bin r-cran-hdf5r libsimgrid-dev git file
            dpkg-dev procps time librandom123-dev libcsv-dev r-cran-nlme python3-pip
            python3-setuptools python3-wheel python3-venv gfortran)
        needs+=("cmocka, pytest, SciPy, scikit-learn, mpmath, netCDF, R with hdf5r, SimGrid, git"
            "a Fortran compiler")
        if ((EUID == 0)); then # only root can run the tests that need network namespaces
            packages+=(slurmctld slurmd slurm-client munge iproute2)
            needs+=("SLURM, MUNGE, iproute2")
        fi
        ;;
    lint)
        packages+=(clang clang-format clang-tidy libc6-dev-arm64-cross shellcheck flake8 mypy)
        needs+=("Clang 14 with clang-format and clang-tidy, ShellCheck, flake8, mypy")
        ;;
    bench)
        add_purpose build
        packages+=(python3-h5py python3-sklearn python3-pandas python3-threadpoolctl r-cran-mgcv
            time)
        needs+=("Python 3 with h5py, scikit-learn and pandas, R with mgcv, GNU time")
        ;;
    *)
        echo "usage: $0 [build] [report] [test] [lint] [bench]" >&2
        exit 2
        ;;
    esac
}

is_installed() {
    [[ $(dpkg-query --show --showformat '${db:Status-Status} ' "$1" 2>/dev/null) =~ (^| )installed ]]
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Debian starts and enables a daemon as it installs it, but the tests run private ones. So the
# packages' scripts get an invoke-rc.d that starts nothing, and new daemons are then disabled.
install_packages() {
    local stubs package status=0
    stubs=$(mktemp -d)
    ln -s /bin/true "$stubs/invoke-rc.d"
    ln -s /bin/true "$stubs/deb-systemd-invoke"
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get --quiet -o DPkg::Lock::Timeout=600)
    if [[ " $* " =~ \ (munge|slurmctld|slurmd)\  ]]; then
        apt+=(-o "DPkg::Path=$stubs:/usr/sbin:/usr/bin:/sbin:/bin")
    fi
    as_root "${apt[@]}" update || true # one unreachable source need not stop the rest
    as_root "${apt[@]}" install --yes --no-install-recommends --no-remove "$@" || status=$?
    rm -r "$stubs"
    for package; do
        if [[ $package =~ ^(munge|slurmctld|slurmd)$ ]] && is_installed "$package"; then
            as_root /usr/sbin/update-rc.d "$package" disable
        fi
    done
    return $status
}

for purpose in "${@:-build}"; do
    add_purpose "$purpose"
done

if [[ ${MARLIK_INSTALL:-} != no && -n ${CONDA_PREFIX:-} &&
    -x $CONDA_PREFIX/bin/mpicc && " $* " != *" lint "* ]]; then
    exit 0
fi
if [[ ${MARLIK_INSTALL:-} == no ]] || ! hash apt-get dpkg-query 2>/dev/null; then
    echo "Installing nothing. These must be there already, with their headers:"
    printf '  %s\n' "${needs[@]}" | awk '!seen[$0]++'
    exit 0
fi

missing=()
for package in $(printf '%s\n' "${packages[@]}" | sort -u); do
    is_installed "$package" || missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

if ((EUID != 0)) && ! hash sudo 2>/dev/null; then
    echo "There is no sudo here. Ask root to run: apt-get install ${missing[*]}" >&2
    echo "If they are installed some other way, set MARLIK_INSTALL=no." >&2
    exit 1
fi
echo "Installing the missing packages$( ((EUID == 0)) || echo " with sudo"): ${missing[*]}"
install_packages "${missing[@]}"

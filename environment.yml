# All that marlik needs to build, run, report and test, from conda-forge and without root:
#   conda env create -f environment.yml && conda activate marlik
name: marlik
channels: [conda-forge, nodefaults]
dependencies:
  # build
  - c-compiler
  - cmake >=3.20
  - make
  - pkg-config
  - openmpi >=5
  - openblas
  - liblapacke
  - scalapack
  - hdf5 >=1.14 nompi*
  - yaml
  - xxhash >=0.8
  - zlib
  - muparser
  # the Python package and the report
  - python >=3.11
  - numpy
  - matplotlib-base
  - xarray
  - h5netcdf
  - h5py
  - pandas
  # tests
  - cmocka
  - fortran-compiler
  - pytest
  - pip
  - setuptools
  - scipy
  - scikit-learn
  - threadpoolctl
  - mpmath
  - netcdf4
  - r-hdf5r
  - r-nlme
  - time

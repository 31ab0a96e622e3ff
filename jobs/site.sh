# What differs between clusters. The other scripts in this folder read it, and need no editing.
# To keep your settings elsewhere, copy this file and name the copy in MARLIK_SITE.
# shellcheck shell=bash disable=SC2034

modules=()        # those that marlik was built with, such as (GCC OpenMPI OpenBLAS ScaLAPACK HDF5)
account=          # empty: your default
partition=        # empty: the cluster's default
sbatch_options=() # for every job, such as (--qos=long --mail-type=END,FAIL)
launcher=(mpirun) # or (srun --mpi=pmix)
program=          # empty: the marlik built or installed with these scripts, or else the one on PATH

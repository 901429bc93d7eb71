"""The HDF5 file that keeps every trial."""

"""Video files, read and written with PyAV."""

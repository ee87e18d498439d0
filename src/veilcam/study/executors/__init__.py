"""Who runs a study's jobs: this process, a pool of processes, or a Ray cluster."""

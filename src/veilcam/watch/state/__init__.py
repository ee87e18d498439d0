"""What `watch` keeps on disk, for its owner alone, and how it goes on when the disk fails."""

"""What a camera does to its sensor's frames before it sends them."""

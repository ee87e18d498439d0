"""Still images, animations and folders of frames."""

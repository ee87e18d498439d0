"""A camera that is described by a stored point spread function (PSF)."""

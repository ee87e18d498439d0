"""dlib's public-domain face models, run without dlib, which needs a compiler to install."""

"""The disclosure levels of Vimalkanth and Mitra, and the surfaces that stand for them.

L0 is the eye with no optic, and L6 a run of tokens. The summary of the paper names L1 to L3; the
order of L4 to L6 follows its lists of "retained state, released outputs, and temporal aggregates".
"""

LEVELS = {
    "sensor": "L1",
    "embedding": "L2",
    "separate-8": "L3",
    "pca-8": "L3'",
    "gaze-residual": "L4",
    "token": "L5",
}

"""Do these embeddings identify people? Here one holds a faint mark of the person, and one none."""

import numpy as np

import veilcam

random = np.random.default_rng(0)
recording = np.arange(1000) // 5  # rows that were recorded together
person = recording % 10
noise = random.normal(size=(1000, 32))
features = {"marked": noise + 0.4 * random.normal(size=(10, 32))[person], "unmarked": noise}

labels = {"subject": person, "group": recording}
review = veilcam.audit_features(features, labels, out="veilcam-examples/reviewer")
for surface, findings in review.leakage.items():
    found = findings["subject"]
    print(f"{surface}: {found.value:.0%} (guessing: {found.baseline:.0%}), {found.verdict}")

"""Make docs/pictures, from rendered scenes alone. `make pictures` runs this.

python -m tools.pictures [NAME...]    # only these, such as optics.png
"""

import sys
from pathlib import Path

from tools.pictures import pipeline, screenshots, study, views

ROOT = Path(__file__).parents[2]
WORK = ROOT / "build" / "pictures"
PICTURES = {
    "pipeline.svg": pipeline.draw,
    "optics.png": views.optics,
    "reconstruction.png": views.reconstruction,
    "frontier.png": study.frontier,
    "report.png": screenshots.report,
    "status-page.png": screenshots.status_page,
}

if __name__ == "__main__":  # a study's worker processes import this module too
    WORK.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[1:] or PICTURES:
        target = ROOT / "docs" / "pictures" / name
        target.parent.mkdir(exist_ok=True)
        PICTURES[name](WORK, target)
        print(f"{target.relative_to(ROOT)}: {target.stat().st_size // 1000} KB")

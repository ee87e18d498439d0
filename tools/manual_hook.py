"""A MkDocs hook that adds two small files to the built manual, so that docs/ holds only pages."""

import json
from pathlib import Path

# A page opened from file:// may not start a worker from a file, but it may from a string.
SEARCH_WORKER = """if (location.protocol === "file:") {
  const script = URL.createObjectURL(new Blob([%s], { type: "text/javascript" }));
  window.Worker = class extends Worker { constructor() { super(script); } };
}
"""
# Otherwise a long description squeezes the name beside it into a column of syllables.
TABLES = """.md-typeset td code { word-break: normal; }
.md-typeset table:not([class]) :is(td, th) { padding: 0.5em 0.9em; }
"""


def on_post_build(config):
    assets = Path(config.site_dir, "assets")
    [worker] = assets.glob("javascripts/workers/search.*.min.js")
    source = json.dumps(worker.read_text("utf-8"))
    (assets / "iframe-worker-substitute.js").write_text(SEARCH_WORKER % source)
    (assets / "tables.css").write_text(TABLES)

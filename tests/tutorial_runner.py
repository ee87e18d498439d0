"""Follows a tutorial's fenced blocks in order, as its reader would.

A block whose first line is a comment with a file's name is saved as that file. Each line of an
`sh` block is a command, and a `text` block is output that the page promises.
"""

import re
import runpy
import shlex
from collections import deque
from pathlib import Path

PAGES = Path(__file__).parents[1] / "docs" / "tutorials"

_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_FILE_NAME = re.compile(r"# (\w+\.\w+)\n")


class Tutorial:
    """Works in the current folder. `finish` fails unless every block was used or skipped.

    Args:
        name: The page's name.
        cli: The fixture that runs the command line.
        replace: Text of the page, and what stands in for it. Each must occur.
        skip: The beginnings of blocks that cannot run in a test. Each must occur.
    """

    def __init__(self, name, cli, replace, skip=()):
        self.page = (PAGES / f"{name}.md").read_text("utf-8")
        self._cli, self._steps = cli, deque()
        blocks = _BLOCK.findall(self.page)
        assert 2 * len(blocks) == self.page.count("```"), "a block was not recognised"
        for start in skip:
            assert any(text.startswith(start) for _, text in blocks), f"no block starts {start!r}"
        blocks = [(kind, text) for kind, text in blocks if not text.startswith(tuple(skip))]
        for old, new in replace.items():
            assert any(old in text for _, text in blocks), f"no block holds {old!r}"
            blocks = [(kind, text.replace(old, new)) for kind, text in blocks]
        self.code = "".join(text for kind, text in blocks if kind != "text")
        for kind, text in blocks:
            if kind == "sh":
                lines = text.replace("\\\n", "").splitlines()
                self._steps += [("sh", " ".join(line.split())) for line in lines]
            else:
                assert kind == "text" or _FILE_NAME.match(text), f"it names no file: {text}"
                self._steps.append((kind, text))

    def command(self, start):
        """Return the words of the next command, which must begin with `start`."""
        line = self._next("sh")
        assert line.startswith(start), f"the next command is {line!r}"
        return shlex.split(line)

    def run(self, start):
        """Run the next command in this process, and return what it printed. It must succeed."""
        program, *arguments = self.command(start)
        if program == "python":
            (script,) = arguments
            runpy.run_path(script, run_name="__main__")
            return ""
        assert program == "veilcam"
        redirected = arguments[-2] == ">"
        status, out, err = self._cli(*(arguments[:-2] if redirected else arguments))
        assert status == 0, err
        if redirected:
            Path(arguments[-1]).write_text(out, "utf-8")
        return out + err

    def shows(self, output):
        """Each line of the next `text` block must be in `output`, whatever its numbers."""
        for line in self._next("text").splitlines():
            assert _shape(line) in _shape(output), f"{line!r} is not in:\n{output}"

    def finish(self):
        assert not self._steps, f"not followed: {self._steps[0]}"

    def _next(self, wanted):
        kind, text = self._steps.popleft()
        while kind not in ("sh", "text"):
            Path(_FILE_NAME.match(text)[1]).write_text(text, "utf-8")
            kind, text = self._steps.popleft()
        assert kind == wanted, f"the next block is {text!r}"
        return text


def _shape(text):
    return " ".join(re.sub(r"\d+(\.\d+)?", "0", text).split())

"""The command line: parse, call the library, print."""

from veilcam.cli._main import main

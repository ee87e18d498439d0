"""How every command writes: whole or not at all, and only over its own unchanged files."""

from veilcam.outputs._output import Output
from veilcam.outputs._private import (
    PRIVATE_PREDICTIONS,
    PRIVATE_WARNINGS,
    open_private,
    write_private_warnings,
)
from veilcam.outputs._publishing import (
    Publisher,
    required_policy,
    responded,
    truthful_probability,
    untimed,
)
from veilcam.outputs._recognise import described_by, not_newer_than

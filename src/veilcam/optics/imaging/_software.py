"""What software baselines share: settings in pixels of the input file, and no secret."""

from typing import Self

from pydantic import Field

from veilcam.optics._element import LinearOptic


class Software(LinearOptic):
    width: int | None = Field(
        None,
        ge=1,
        description="The width of the frame in whose pixels the setting is counted. By default, "
        "that of the input file.",
    )

    @property
    def needs_source_width(self) -> bool:
        return self.width is None

    def rekeyed(self, key: int) -> Self:
        return self

    def _shrinkage(self, frame_width: int) -> float:
        """The size of one of its pixels, in those of the frame at hand."""
        return frame_width / (self.width or frame_width)

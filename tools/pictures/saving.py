"""Small PNG files."""

from io import BytesIO

from PIL import Image

MOST_BYTES = 250_000


def save_png(data, target):
    """Write a PNG. A large one gets a palette, which takes about half of the bytes."""
    image = Image.open(BytesIO(data)).convert("RGB")
    image.save(target, optimize=True)
    if target.stat().st_size > MOST_BYTES:
        image.quantize(palette=image.quantize(256, kmeans=1)).save(target, optimize=True)  # dithers


def save_figure(figure, target, dpi=100):
    figure.savefig(buffer := BytesIO(), format="png", dpi=dpi, facecolor="white")
    save_png(buffer.getvalue(), target)

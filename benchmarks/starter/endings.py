"""How each clip ends. The authors do not say, so this is model-labelled: an AI model read contact
sheets of the last frames of UR Fall, UP-Fall and Le2i, and no person has checked it. None of
Weizmann's ten actions takes anyone to the floor.

`floor` is lying, sitting or on all fours on the floor or on a mat. `off` is nobody in view on the
floor: upright, squatting, on a seat or a bed, or gone. `unclear`, such as kneeling, is not scored.
"""

_ON_THE_FLOOR = ("fall", "lie")  # the labels of clips that end so; the others end off it
_EXCEPTIONS = {
    "urfall/adl-30-cam0": "unclear",
    "urfall/adl-31-cam0": "unclear",
    "urfall/adl-32-cam0": "unclear",
    "urfall/adl-33-cam0": "floor",
    "urfall/adl-34-cam0": "floor",
    "urfall/adl-38-cam0": "floor",
    "urfall/adl-39-cam0": "floor",
    "urfall/adl-40-cam0": "floor",
}


def ending(name, label):
    return _EXCEPTIONS.get(name, "floor" if label in _ON_THE_FLOOR else "off")

"""One sensor behind every optic of a study, so that settings differ only in their optics."""

from collections.abc import Mapping

from veilcam.core.errors import warn
from veilcam.core.shareable import shareable_spec
from veilcam.formats import SensorSummary, spec_settings, spec_values
from veilcam.optics._conditions import Condition
from veilcam.optics._element import LinearOptic
from veilcam.optics._image_sensor import ImageSensor, stated_sensor_keys
from veilcam.optics._optic import Optic
from veilcam.optics._sensor import REFERENCE_WIDTH_PX, PhotonSensor, Sensor


def with_sensor(optic: Optic, keys: str | None = None) -> Optic:
    """Put a study's sensor behind an optic. Sensor keys that the user set on the optic stay.

    Footage that passes no simulated sensor, as with `clean`, and single pixels are left alone.

    Args:
        optic: As the user gave it.
        keys: Those of `sensor`, such as "electrons=500,bits=10". By default, film's sensor.
    """
    shared, own = _parsed(keys), _simulated_sensor(optic)
    if own is None:
        return optic
    wanted = shared.model_dump(exclude={"seed"}) | stated_sensor_keys(own)
    elements = list(optic.elements)
    place = max(index for index, element in enumerate(elements) if isinstance(element, Sensor))
    if _has_own_noise(own):
        wanted = {name: wanted[name] for name in ("bits", "auto_exposure")}
    elif isinstance(own, LinearOptic) or (shared.bins and not isinstance(own, ImageSensor)):
        elements.insert(place + 1, ImageSensor(seed=elements[place].seed, **wanted))
        return Optic(tuple(elements))
    changed = {key: value for key, value in wanted.items() if getattr(own, key, value) != value}
    if not changed:
        return optic
    elements[place] = elements[place].model_copy(update=changed)
    return Optic(tuple(elements))


def sensor_keys(optic: Optic) -> str | None:
    """Return the keys with which `with_sensor` gives this optic's sensor, if it has one."""
    if (sensor := _simulated_sensor(optic)) is None:
        return None
    own_noise = isinstance(sensor, LinearOptic)
    names = {"bits", "auto_exposure"} if own_noise else ImageSensor.model_fields.keys() - {"seed"}
    values = sensor.model_dump(include=names, exclude_none=True)
    return ",".join(f"{name}={value}" for name, value in values.items() if name != "grey" or value)


def sensor_summary(optics: Mapping[str, Optic], keys: str | None) -> SensorSummary:
    """State a study's sensor, and each optic that something else records.

    Args:
        optics: By their names in the results, as `with_sensor` returned them.
        keys: As for `with_sensor`.
    """
    shared = _parsed(keys)
    description = _in_words(shared)
    recorders = {shareable_spec(name): _recorder(optic) for name, optic in optics.items()}
    return SensorSummary(
        description=description,
        exceptions={name: words for name, words in recorders.items() if words != description},
        **shared.model_dump(exclude={"seed"}),
    )


def warn_of_other_sensors(optics: Mapping[str, Optic], keys: str | None) -> None:
    """Warn if optics are compared across sensors. The arguments are those of `sensor_summary`."""
    simulated = {name: optic for name, optic in optics.items() if _simulated_sensor(optic)}
    if keys and not simulated:
        warn("No optic here has a simulated image sensor, so --sensor changes nothing.")
    if len({_recorder(optic) for optic in simulated.values()}) > 1:
        names = ", ".join(sensor_summary(simulated, keys).exceptions)
        warn(
            f"Another sensor than the study's records {names}, so a difference from the other "
            "settings may come from the sensor and not from the optic. To compare optics alone, "
            "give the sensor's keys to --sensor."
        )


def _parsed(keys: str | None) -> ImageSensor:
    subject = f"sensor {keys!r}"
    pairs = (keys or "").removeprefix(f"{ImageSensor.name}:")
    values = spec_values(f":{pairs}", subject, "electrons=2000,bits=8")
    return spec_settings(ImageSensor, ImageSensor.name, values, subject)


def _simulated_sensor(optic: Optic) -> Sensor | None:
    """Conditions that leave the light alone, such as `shake`, keep the footage's own sensor."""
    sensors = [element for element in optic.elements if isinstance(element, Sensor)]
    as_shot = all(
        isinstance(sensor, Condition) and not (sensor.noise or sensor.auto_exposure)
        for sensor in sensors
    )
    return None if as_shot else optic.sensor


def _has_own_noise(sensor: Sensor) -> bool:
    if not isinstance(sensor, LinearOptic):
        return False
    overridden = type(sensor).noise_sigma is not LinearOptic.noise_sigma
    return overridden or bool(stated_sensor_keys(sensor).get("noise"))


def _recorder(optic: Optic) -> str:
    if not optic.imaging:
        return "a single detector, whose noise is set by its own keys"
    sensor = _simulated_sensor(optic)
    return _in_words(sensor) if sensor else "the sensor that shot the footage; none is simulated"


def _in_words(sensor: Sensor) -> str:
    if isinstance(sensor, PhotonSensor):
        photons = (
            f"shot noise of {sensor.electrons:g} electrons from white and read noise of "
            f"{sensor.read_noise:g}, in each pixel of a frame {REFERENCE_WIDTH_PX} wide"
        )
        parts = [photons if sensor.noise else "no noise"]
    elif isinstance(sensor, LinearOptic) and type(sensor).noise_sigma is LinearOptic.noise_sigma:
        parts = [f"Gaussian noise of {sensor.noise:g} at any frame width"]
    else:
        parts = ["the optic's own noise"]
    parts += [f"{sensor.bits} bits", "auto-exposure" if sensor.auto_exposure else "fixed exposure"]
    if isinstance(sensor, ImageSensor):
        parts += [f"{sensor.pixels} pixels across"] * bool(sensor.pixels) + ["grey"] * sensor.grey
    return "; ".join(parts)

"""Vectors, rotations and places. The world is in metres, with z up and the floor at z = 0."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
X, Y, Z = np.eye(3)


def dot(a: Array, b: Array) -> Array:
    """Along the last axis, which is kept so that the result scales vectors."""
    return (a * b).sum(-1, keepdims=True)


def cross(a: Array, b: Array) -> Array:
    """As `np.cross`, whose overhead would dominate on arrays this small."""
    return a[..., [1, 2, 0]] * b[..., [2, 0, 1]] - a[..., [2, 0, 1]] * b[..., [1, 2, 0]]


def unit(vectors: Array) -> Array:
    return vectors / np.sqrt(dot(vectors, vectors) + 1e-24)


def rotation(axes: str, angles_deg: ArrayLike) -> Array:
    """Matrices for turns about the moving `axes`, one angle each along the last axis."""
    angles = np.radians(angles_deg)
    result = np.eye(3)
    for index, name in enumerate(axes):
        axis = "xyz".index(name)
        first, second = (axis + 1) % 3, (axis + 2) % 3
        turn = np.zeros((*angles.shape[:-1], 3, 3))
        turn[..., axis, axis] = 1
        turn[..., first, first] = turn[..., second, second] = np.cos(angles[..., index])
        turn[..., second, first] = np.sin(angles[..., index])
        turn[..., first, second] = -turn[..., second, first]
        result = result @ turn
    return result


def smoothstep(fraction: Array) -> Array:
    fraction = np.clip(fraction, 0, 1)
    return fraction * fraction * (3 - 2 * fraction)


def wrap_deg(angle_deg: float) -> float:
    return (angle_deg + 180) % 360 - 180


@dataclass(frozen=True)
class Place:
    """A spot on the floor and a way to face. Its own x axis points ahead and its y axis left."""

    x_m: float = 0.0
    y_m: float = 0.0
    heading_deg: float = 0.0

    @property
    def axes(self) -> Array:
        """The rotation from its own axes to the world's."""
        angle = math.radians(self.heading_deg)
        cos, sin = math.cos(angle), math.sin(angle)
        return np.array([(cos, -sin, 0), (sin, cos, 0), (0, 0, 1)])

    def to_world(self, points_m: ArrayLike) -> Array:
        return np.asarray(points_m) @ self.axes.T + (self.x_m, self.y_m, 0)

    def to_local(self, points_m: ArrayLike) -> Array:
        return (np.asarray(points_m) - (self.x_m, self.y_m, 0)) @ self.axes

    def moved(self, ahead_m: float, left_m: float = 0.0, turn_deg: float = 0.0) -> "Place":
        x_m, y_m, _ = self.to_world((ahead_m, left_m, 0))
        return Place(x_m, y_m, self.heading_deg + turn_deg)

    def seen_from(self, other: "Place") -> "Place":
        x_m, y_m, _ = other.to_local((self.x_m, self.y_m, 0))
        return Place(x_m, y_m, wrap_deg(self.heading_deg - other.heading_deg))

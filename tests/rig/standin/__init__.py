"""A stand-in for Herdr. One contract suite holds it to the real one."""

from .server import StandInHerdr

__all__ = ["StandInHerdr"]

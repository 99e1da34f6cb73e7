"""The library's learners, driven by a loop of the user's own."""

from .team import Team

__all__ = ["Team"]

"""Offers the tasks to Invoke in a checkout."""

from bench.tasks import namespace

__all__ = ["namespace"]

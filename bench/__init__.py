"""Siliscope. Its public surface is named in site/docs/stability.md; all else is internal."""

__version__ = "0.1.0"

"""Many machines' runs taken together: their spread, the ones that stand out, and acceptance."""

"""Statistics of counts."""

"""Running encoders with finite shots: preparation circuits, backends and jobs."""

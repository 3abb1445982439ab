"""The planner's first pick: one variant that is checked in a moment, and never timed."""

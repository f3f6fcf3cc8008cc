"""From a recording to rows on one time grid: roles, layout, alignment and features."""

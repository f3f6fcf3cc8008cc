"""From scores to alarms: the threshold, events and coverage."""

"""What the commands should cause: the quantities that are judged, their predictions, and the errors of those."""

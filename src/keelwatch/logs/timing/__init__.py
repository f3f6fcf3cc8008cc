"""The repair of clocks, in the same way for files, frames and live links."""

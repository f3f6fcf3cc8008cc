"""Stated limits, well above real use. Past one, the answer is a quick `LimitError`."""

MAX_CHANNELS = 20_000
"""Channels in one log."""

MAX_MODEL_CHANNELS = 2_000
"""Channels that one model judges."""

MAX_SAMPLES = 2_000_000_000
"""Samples in one log, over all its channels."""

MAX_DECOMPRESSED_BYTES = 4 * 2**30
"""What a compressed log may inflate to."""

MAX_GRID_ROWS = 30_000_000
"""Rows of one log on the model's time grid: 34 days at 10 Hz."""

MAX_ROW_SAMPLES = 1_000_000
"""Samples of one channel in one row of the grid: 10 MHz, in rows of 0.1 s."""

MAX_MODEL_BYTES = 2**30
"""A model file's contents, uncompressed."""

MAX_AUTOPILOT_LOG_BYTES = 4 * 2**30
"""A DataFlash, tlog or ULog file, which is decoded in memory. No FAT32 card holds a larger one."""

MAX_UPLOAD_BYTES = 2 * 2**30
"""One file that is dropped on the app. A larger log can be put in a folder that the app follows."""

MAX_FORM_BYTES = 2**14
"""What one of the app's forms sends, such as a mark with its note."""

MAX_FRAME_CELLS = 250_000_000
"""Rows times channels, in a frame that `to_pandas` or `to_polars` makes from several clocks. It is 2 GB."""

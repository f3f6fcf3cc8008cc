"""Every expected failure. A message names the thing, the cause and the remedy."""


class KeelwatchError(Exception):
    """Base of all expected failures."""


class ReadError(KeelwatchError):
    """A log cannot be read, or is ambiguous."""


class NotALogError(ReadError):
    """A table has no clock or no numbers. Beside other tables in a file, it may be a list of settings."""


class UsageError(KeelwatchError):
    """Options that are invalid or contradict each other."""


class FitError(KeelwatchError):
    """The logs cannot support a model."""


class ChannelError(KeelwatchError):
    """A log and a model do not share the channels that they must."""


class ModelFileError(KeelwatchError):
    """A model file is missing, damaged or from a newer release."""


class LogbookError(KeelwatchError):
    """A logbook is damaged, is some other file, or is from a newer release."""


class WriteError(KeelwatchError):
    """An output cannot be written."""


class LimitError(KeelwatchError):
    """Input is past one of the limits in `keelwatch.limits`."""


class MissingExtraError(KeelwatchError):
    """An optional dependency is not installed."""

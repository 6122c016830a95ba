"""The ways in which shatter says no."""


class InputError(ValueError):
    """An argument or file cannot be used. The message is one line and names the cause."""


class InvalidCertificate(InputError):
    """A certificate is ill-formed, or its evidence does not prove its claim."""


class LimitError(InputError):
    """The input is past a stated limit, so nothing is said about its truth."""


class NotConfirmed(LimitError):
    """Interval arithmetic was too coarse to show that the evidence holds, or that it does not."""


class ConditionFails(InputError):
    """A construction does not apply. The message is the condition."""

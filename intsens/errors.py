"""Every error that intsens raises on purpose."""


class IntsensError(Exception):
    """The base of all of them. The message is one line that names the cause."""


class InputError(IntsensError, ValueError):
    """A value, a file or a question that can't be used as given."""


class UnsupportedError(InputError):
    """Valid input that asks for something intsens doesn't do, such as an ONNX operator."""


class LimitError(InputError):
    """Input past one of the stated limits."""


class FloatEnvironmentError(IntsensError):
    """The processor isn't rounding to nearest with subnormals, so no bound would be sound."""


class InternalError(IntsensError):
    """A cross-check of intsens's own results failed. Nothing from that run can be trusted."""


def one_line(text: str) -> str:
    """The text with a space for each line break or control character."""
    return "".join(letter if letter.isprintable() else " " for letter in text)

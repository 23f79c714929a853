"""The exceptions. Each takes only its message, and keeps the rest in attributes, so that it pickles."""


class Error(Exception):
    """The base of omnifft's exceptions."""


class InvalidArgumentError(Error, ValueError):
    """A shape, an axis or an option is wrong."""


class UnknownNameError(Error, ValueError):
    """No scheme or backend has this name."""

    name: str
    known: list[str]


class UnavailableError(Error, RuntimeError):
    """A library or a device is missing, or was lost in a fork."""

    name: str
    reason: str


class UnsupportedError(Error, TypeError):
    """The function does not take this type, or the scheme cannot compute it."""


class OutOfMemoryError(Error, MemoryError):
    """An allocation failed. Later calls still work."""

    device: str
    bytes: int


class TransferRefusedError(Error, RuntimeError):
    """A strict scheme got an operand that lives elsewhere."""


class VendorError(Error, RuntimeError):
    """A call to CUDA, OpenCL or FFTW failed."""

    call: str
    code: int
    name: str


class CompileError(Error, RuntimeError):
    """A device's compiler refused a kernel."""

    compiler: str
    log: str


class FileError(Error, OSError):
    """A wisdom file could not be read or written."""

    path: str


class TracingError(Error, TypeError):
    """A fused function did something that needs the values of its arrays, or that cannot be fused."""


class NoKernelError(UnsupportedError):
    """NumPy has this function for these arguments, and a device does not."""


class NumberOverflowError(InvalidArgumentError, OverflowError):
    """A number does not fit the type of the arrays beside it."""


class RepeatedAxisError(InvalidArgumentError):
    """A transform names an axis twice, which NumPy allows and SciPy does not."""

"""Reading a file within the size limit, and replacing files so that a failure loses nothing."""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from intsens.errors import InputError, LimitError, one_line
from intsens.formats.limits import MAX_FILE_BYTES

PathLike = str | os.PathLike[str]
Content = bytes | Iterable[bytes]  # of a file: all of it, or its pieces in order
_LONGEST_MESSAGE = 1000


@contextmanager
def reading(place: object) -> Iterator[None]:
    """Say where in a file an error arose. What NumPy or a parser raises on damaged content becomes ours."""
    try:
        yield
    except InputError as error:
        raise type(error)(one_line(f"{place}: {error}"[:_LONGEST_MESSAGE])) from None
    except (ArithmeticError, LookupError, OSError, RecursionError, TypeError, ValueError) as error:
        raise InputError(one_line(f"{place}: this isn't valid ({error})"[:_LONGEST_MESSAGE])) from error


def read_bytes(path: PathLike, limit: int = MAX_FILE_BYTES) -> bytes:
    """The content of a regular file of at most `limit` bytes."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a device or a pipe"
            raise InputError(f"{path}: this is {kind}, not a file")
        if status.st_size > limit:
            raise LimitError(f"{path}: the file has {status.st_size:,} bytes; the limit is {limit:,}")
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: can't read the file: {error.strerror}") from None


def write_atomically[P: PathLike](contents: Mapping[P, Content], inputs: Iterable[PathLike] = ()) -> None:
    """Write every file as a draft beside its place, and only then put them all in place.

    Missing folders are made. A path that is one of `inputs`, by any name, is refused.
    """
    sources = [source for source in inputs if os.path.exists(source)]
    drafts: dict[P, Path] = {}
    try:
        for path in contents:
            if os.path.exists(path) and not os.path.isfile(path):
                raise InputError(f"{path}: can't write here, since this is not a regular file")
            if os.path.exists(path) and any(os.path.samefile(path, source) for source in sources):
                raise InputError(f"{path}: this file is an input and won't be overwritten; write elsewhere")
        for path, content in contents.items():
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            drafts[path] = Path(path).with_name(f".{uuid4().hex}.draft")
            with drafts[path].open("xb") as draft:
                if os.path.exists(path):
                    shutil.copymode(path, drafts[path])  # a private file stays private
                draft.writelines([content] if isinstance(content, bytes) else content)
                draft.flush()
                os.fsync(draft.fileno())
        for path in contents:
            drafts[path].replace(path)
    except OSError as error:
        raise InputError(f"{path}: can't write the file: {error.strerror}") from None
    finally:
        for leftover in drafts.values():
            with suppress(OSError):  # it is in place by now, or was never made
                leftover.unlink()

"""Where the project's own files are, and writing files without leaving half of one."""

import os
import tempfile
from pathlib import Path

from platformdirs import user_cache_path

from bench.errors import RequestError

PACKAGE = Path(__file__).resolve().parent
# An editable install holds stale copies of the shipped files, so a checkout comes first.
IN_CHECKOUT = (PACKAGE.parent / "kernels" / "common").is_dir()
ROOT = PACKAGE.parent if IN_CHECKOUT else PACKAGE / "shipped"
KERNELS = ROOT / "kernels"


def cache_folder(name: str) -> Path:
    base = os.environ.get("SILISCOPE_CACHE") or user_cache_path("siliscope")
    return writable_folder(Path(base) / name, "Set SILISCOPE_CACHE to a folder that you own.")


def writable_folder(folder: Path, remedy: str = "Choose another folder.") -> Path:
    """Make the folder and prove that it takes files, before any time is spent measuring."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise RequestError(f"Cannot write to {folder}: {error.strerror}. {remedy}") from None
    return folder


def write_atomically(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise RequestError(
            f"Cannot write {path}: {error.strerror}. Free some space or choose another folder."
        ) from None
    finally:
        if draft.exists():
            draft.unlink()

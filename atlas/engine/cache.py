"""The folders that hold builds and models, and the locks that let processes share them."""

import asyncio
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from atlas.engine.progress import gibibytes, say
from atlas.errors import AtlasError
from atlas.host import paths
from atlas.settings.engine import EngineSettings

# A new layout gets a new folder, so that two releases can share one cache.
_LAYOUT = "v1"


def cache_root(settings: EngineSettings) -> Path:
    return (settings.cache or paths.cache_dir()).expanduser().absolute() / _LAYOUT


@asynccontextmanager
async def locked(target: Path) -> AsyncIterator[None]:
    """Holds the sole right to make `target`. The lock ends with its process, however that ends."""
    lock = FileLock(f"{target}.lock")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        if not _acquired(lock):
            say(f"waiting for {target.name}, which is already being prepared")
            while not _acquired(lock):
                await asyncio.sleep(0.2)
        try:
            yield
        finally:
            lock.release()
    except OSError as error:
        raise AtlasError(f"cannot prepare {target}: {error}") from error


async def made_once(folder: Path, make: Callable[[Path, Path, Path], Awaitable[None]]) -> Path:
    """`make` gets the folder to fill, a scratch folder and a log. `folder` appears only whole."""
    if folder.is_dir():
        return folder
    async with locked(folder):
        if not folder.is_dir():
            scratch = Path(f"{folder}.partial")
            shutil.rmtree(scratch, ignore_errors=True)
            (result := scratch / "result").mkdir(parents=True)
            try:
                await make(result, scratch, Path(f"{folder}.log"))
                result.rename(folder)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    return folder


def require_space(folder: Path, size: int, purpose: str) -> None:
    free = shutil.disk_usage(folder).free
    if free < size:
        raise AtlasError(
            f"{purpose} needs {gibibytes(size)} in {folder}, which has {gibibytes(free)} free; "
            "make room, or set engine.cache to another disk"
        )


def _acquired(lock: FileLock) -> bool:
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return False
    return True

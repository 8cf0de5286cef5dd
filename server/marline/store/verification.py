"""Finding damaged checkpoints, for `marline doctor`."""

from collections.abc import Iterator
from contextlib import closing

from marline.config import paths
from marline.domain.errors import StoreDamaged, StoreError

from .checkpoint_format import open_checkpoints, verify_checkpoints
from .damage import DAMAGED


def damaged_checkpoints() -> Iterator[str]:
    """Yield a sentence on each file that is damaged, or was set aside as such. This blocks."""
    folder = paths.data_folder() / "checkpoints"
    for file in sorted(folder.glob(f"*{DAMAGED}")):
        yield f"{file} was damaged and has been set aside; you can delete it."
    for file in sorted(folder.glob("*.db")):
        try:
            # An older marline may still be using the file, so its format must stay.
            with closing(open_checkpoints(file, is_upgraded=False)) as database:
                verify_checkpoints(database, contents=True)
        except StoreDamaged:
            yield f"{file} is damaged, which costs only the undo and review of that session."
        except StoreError as error:
            yield str(error)

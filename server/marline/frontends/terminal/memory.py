"""`marline memory`."""

from argparse import Namespace
from contextlib import closing
from pathlib import Path

from marline.app.memory_commands import change_memory, list_memories
from marline.config import paths
from marline.config.load import load_settings
from marline.store.database import Database
from marline.store.memories import MemoryStore

from .printing import print_json, write


def memory(arguments: Namespace) -> int:
    project = paths.project_root(Path.cwd())
    with closing(Database(paths.store_file())) as database:
        store = MemoryStore(database, project)
        if arguments.action in ("list", None):
            said = list_memories(store, load_settings(project).settings.memory)
        else:
            said = change_memory(
                store, arguments.action, " ".join(arguments.words), arguments.scope
            )
        if arguments.json:
            print_json([found._asdict() for found in store.all()])
        else:
            write(said + "\n")
    return 0

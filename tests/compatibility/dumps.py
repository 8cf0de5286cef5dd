"""Databases as SQL text, with a mark in the place of the project's folder."""

import re
import sqlite3
from contextlib import closing

MARK = "@PROJECT@"


def dump(file, project):
    def readable(blob):
        data = bytes.fromhex(blob[1])
        return f"CAST('{data.decode()}' AS BLOB)" if bytes(project) in data else blob[0]

    with closing(sqlite3.connect(file)) as database:
        [[version]] = database.execute("PRAGMA user_version")
        text = "\n".join([*database.iterdump(), f"PRAGMA user_version = {version};\n"])
    return re.sub(r"X'([0-9A-F]+)'", readable, text).replace(str(project), MARK)


def restore(text, file, project):
    file.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(file)) as database:
        database.executescript(text.replace(MARK, str(project)))

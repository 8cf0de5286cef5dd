"""A real repository for a test."""

import subprocess


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    done = subprocess.run(
        ["git", *identity, *arguments], cwd=folder, check=True, capture_output=True, text=True
    )
    return done.stdout.strip()


def save(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def commit(folder, files):
    """The first commit also makes the repository, on the branch `main`."""
    if not (folder / ".git").exists():
        git(folder, "init", "-q", "-b", "main")
    save(folder, files)
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "-m", "Save")

"""The cache directory, and running commands in it."""
import hashlib
import os
import subprocess
import sys
import threading
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT: Path = HERE.parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rolldiff-bench"
VENV = CACHE / "venv"
PYTHON = VENV / "bin" / "python"

free_cores = threading.Semaphore(min(len(os.sched_getaffinity(0)), 4))
pip_lock = threading.Lock()


class Failure(Exception):
    """A contender has no time to show. `status` is for the table."""

    def __init__(self, status, detail=""):
        super().__init__(status)
        self.status, self.detail = status, detail


def note(text):
    sys.stderr.write(text + "\n")


def digest(*parts):
    """A hash of the contents of the paths and of the text of everything else."""
    data = (part.read_bytes() if isinstance(part, Path) else repr(part).encode() for part in parts)
    return hashlib.sha256(b"\0".join(data)).hexdigest()[:16]


def write(path, text):
    """Leaves an unchanged file alone, so that cargo sees no reason to rebuild."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def run(*command, cwd=None, env=None):
    """Returns the CPU seconds taken, which depend far less on other load than wall time does."""
    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1", **(env or {})}
    with free_cores:
        child = subprocess.Popen([str(word) for word in command], cwd=cwd, env=env, text=True,
                                 stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        output = child.stdout.read()
        _, child.returncode, usage = os.wait4(child.pid, 0)
    if child.returncode:
        raise Failure("fails to build", output[:3000] or f"exit status {child.returncode}")
    return usage.ru_utime + usage.ru_stime


def pip(*requirements):
    stamp = VENV / f"installed-{digest(requirements)}"
    with pip_lock:
        if stamp.exists():
            return
        note(f"installing {' '.join(requirements)}")
        if not PYTHON.exists():
            run(sys.executable, "-m", "venv", VENV)
        run(PYTHON, "-m", "pip", "install", "--quiet", *requirements)
        stamp.touch()


def text_bytes(*files):
    """Machine code only: constant and index tables are left out."""
    listing = subprocess.check_output(["size", "-A", *files], text=True)
    return sum(int(line.split()[1]) for line in listing.splitlines() if line.startswith(".text"))

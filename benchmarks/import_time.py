"""`from marline import Agent` beside `import openai`, each in new processes, by turns."""

import statistics
import subprocess
import sys

RUNS = 15
STATEMENTS = ("from marline import Agent", "import openai")


def seconds(statement):
    timed = f"import time; t = time.perf_counter(); {statement}; print(time.perf_counter() - t)"
    return float(subprocess.check_output([sys.executable, "-c", timed]))


def main():
    rounds = [[seconds(statement) for statement in STATEMENTS] for _ in range(RUNS + 1)][1:]
    ours, theirs = (statistics.median(times) for times in zip(*rounds, strict=True))
    for statement, median in zip(STATEMENTS, (ours, theirs), strict=True):
        print(f"{statement:28} {1000 * median:6.0f} ms")
    print(f"{'ratio':28} {ours / theirs:6.2f}")
    sys.exit(ours / theirs >= 0.5)


if __name__ == "__main__":
    main()

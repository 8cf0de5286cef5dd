"""Play five jobs through marline and its peers with a scripted model, and print what they cost.

GOOSE_CMD and OPENCODE_CMD start the peers' ACP servers. A peer without one is left out.
"""

import argparse
import json
import os
import sys
from pathlib import Path

from tests.support.programs import program

from .agents import AGENTS
from .index import Index
from .jobs import BugHunt, Install, NoisyTests, Rename
from .long_job import LongJob
from .prices import CLAUDE, GPT, Bill
from .session import play

JOBS = (Rename, BugHunt, NoisyTests, Install, LongJob)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agent", action="append", choices=[agent.name for agent in AGENTS])
    parser.add_argument("--job", action="append", choices=[job.name for job in JOBS])
    parser.add_argument("--requests", type=Path, help="a folder in which to keep all requests")
    arguments = parser.parse_args()
    leave_the_network()
    os.environ["TIKTOKEN_CACHE_DIR"] = str(program("ranks"))
    agents = [a for a in AGENTS if a.command() and a.name in (arguments.agent or [a.name])]
    index, bills = Index(), {agent.name: [] for agent in agents}
    print("| Job | Agent | Rounds | Other requests | Input | Of it cached | Output | Price |")
    for job in (job for job in JOBS if job.name in (arguments.job or [job.name])):
        for agent in agents:
            model = play(job, agent, index)
            bills[agent.name].append(bill := Bill.of(model.exchanges))
            counts = (bill.rounds, bill.asides, bill.cached + bill.new, bill.cached, bill.output)
            cells = " | ".join(f"{n:,.0f}" for n in (*counts, bill.price()))
            print(f"| {job.name} | {agent.name} | {cells} |", flush=True)
            if arguments.requests:
                arguments.requests.mkdir(parents=True, exist_ok=True)
                bodies = json.dumps([request.body for request in model.requests])
                (arguments.requests / f"{job.name}, {agent.name}.json").write_text(bodies)
    if (ours := bills.pop("marline", None)) and bills:
        compare("Claude's tariff", ours, bills, lambda bill: bill.price(CLAUDE))
        compare("GPT's tariff", ours, bills, lambda bill: bill.price(GPT))
        compare("a warm cache", ours, bills, lambda bill: bill.price(CLAUDE, is_warm=True))


def leave_the_network():
    """Start again in a network namespace, so that no agent can reach anything but loopback."""
    if os.environ.get("COST_OFFLINE"):
        return
    namespace = ["unshare", "--net", "--map-root-user"]
    with_loopback = ["sh", "-c", 'ip link set lo up && COST_OFFLINE=1 exec "$@"', "sh"]
    os.execvp("unshare", [*namespace, *with_loopback, sys.executable, *sys.orig_argv[1:]])


def compare(label, ours, peers, price):
    cheapest = (min(map(price, job)) for job in zip(*peers.values(), strict=True))
    each = ", ".join(f"{price(b) / least:.2f}" for b, least in zip(ours, cheapest, strict=True))
    total = sum(map(price, ours)) / min(sum(map(price, bills)) for bills in peers.values())
    print(f"marline / the cheaper peer, with {label}: {each}; in all {total:.2f}")


if __name__ == "__main__":
    main()

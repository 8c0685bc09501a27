"""What a contended spinner still loses once its agent has been stopped or killed."""

import os
import random
import signal
import time

import harness
from bench import interval, serve

ROUNDS = 2  # of turns, after each fault
SECONDS_A_FAULT = 2.5
FAULTS = [(sent, in_burst) for sent in (signal.SIGSTOP, signal.SIGKILL) for in_burst in (False, True)]


def measure(seconds: float) -> bool:
    draw = random.Random(6)
    losses: dict[tuple[signal.Signals, bool], list[float]] = {fault: [] for fault in FAULTS}
    with serve.spinners("contended") as (pair, watched):
        for sent, in_burst in FAULTS * max(3, round(seconds / len(FAULTS) / SECONDS_A_FAULT)):
            prefix = ["env", f"LD_PRELOAD={harness.FREEZE}"] if in_burst else []
            pair.watched.process.send_signal(signal.SIGSTOP)  # no burst before the agent is ready
            with harness.serve("--cgroup", watched, prefix=prefix) as agent:
                pair.watched.process.send_signal(signal.SIGCONT)
                if in_burst:
                    os.waitpid(agent.process.pid, os.WUNTRACED)
                else:
                    time.sleep(draw.uniform(0, 2))
                agent.process.send_signal(sent)
                losses[sent, in_burst] += pair.differences(ROUNDS)
                agent.process.kill()

    print("Of the spinner's time, beyond what its twin loses")
    met = True
    for (sent, in_burst), parts in losses.items():
        title = f"after {sent.name} {'in a burst' if in_burst else 'at a random moment'}"
        met &= interval.at_most(title, interval.of_mean(parts), serve.TARGET, ".3%")
    return met

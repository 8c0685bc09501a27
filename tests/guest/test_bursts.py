"""The kernel ends a burst of watchpoints by itself, so a stopped agent leaves nothing crawling."""

from guest.lab import streams
from guest.lab.profiles import on
from guest.lab.script import player
from harness import FREEZE

TOUCHES = 2000

# Each NMI stands for TOUCHES accesses to the line, so this waits for 200,000 more on each CPU.
LET_THE_THREADS_RUN = """
nmis() { awk -v field=$1 '$1 == "NMI:" { print $field }' /proc/interrupts; }
first=$(($(nmis 2) + 100)) second=$(($(nmis 3) + 100))
until [ $(nmis 2) -ge $first ] && [ $(nmis 3) -ge $second ]; do sleep 0.05; done
"""


def counts_while_stopped(agent):
    """Each limited event's count and limit, once the agent has stopped and the threads run on."""
    lines = len(agent.stdout.splitlines())
    agent.guest.run(
        f"until grep -q 'T (stopped)' /proc/{agent.pid}/status; do sleep 0.05; done\n"
        f"{LET_THE_THREADS_RUN}\n"
        f"kill -CONT {agent.pid}\n"
        f"until [ $(wc -l < /share/{agent.number}.out) -gt {lines} ]; do sleep 0.05; done"
    )
    return [tuple(map(int, pair.split("/"))) for pair in agent.stdout.splitlines()[lines].split()]


@on("skylake", "zen4")
def test_a_burst_ends_although_the_agent_is_stopped(guest):
    rows = streams.contended(guest.spec, 10**7)
    threads = guest.start(player(guest, rows, rounds=10**6, touch=TOUCHES, pause_us=100))
    # Stores give no HITM, so the verdict is up to the watchpoints.
    top = ["linewatch", "top", "-t", "store", "--duration", 600, "-p", threads.pid]
    agent = guest.start(["env", f"LD_PRELOAD={FREEZE}", *top])

    # On a loaded machine a burst's time may run out before its traps do, so go on until each of
    # the two limits has been seen to end one.
    capped = idle = False
    for _ in range(100):
        counts = counts_while_stopped(agent)
        assert counts_while_stopped(agent) == counts
        traps = [(count, limit) for count, limit in counts if limit > 1]
        assert traps and all(count <= limit <= 100 for count, limit in traps)
        capped |= any(count == limit for count, limit in traps)
        # A watchpoint with traps to spare can only have been ended by its clock, which stands still.
        if any(count for count, limit in counts if limit == 1):
            idle |= any(count < limit for count, limit in traps)
        if capped and idle:
            break
    assert capped and idle

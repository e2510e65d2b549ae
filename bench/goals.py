"""How many times as fast as its peers Lochan is meant to be, and how a run compares."""

from dataclasses import dataclass

from report import Outcome

LARGEST_FILES = 1.25  # times the size of the peer's


@dataclass
class Goal:
    task: str
    times: float
    peer: str | None = None  # the fastest, if None
    ours: str | None = None  # the first of Lochan's, if None


GOALS = [
    Goal("write-kiosko", 2.5),
    Goal("write-events", 1.7),
    Goal("scan-kiosko", 1.3),
    Goal("scan-events", 1.5),
    Goal("revenue", 2),
    Goal("plan", 20, "pyiceberg"),
    Goal("plan", 2, "deltalake", "lochan-delta"),
    Goal("commits", 5, "pyiceberg"),
    Goal("merge", 3),
    Goal("load-csv", 1),
    Goal("load-lineitem", 1),
    Goal("tpch-1", 1),
    Goal("tpch-6", 1),
]


def judge(goal: Goal, outcomes: dict[str, Outcome]) -> list[str] | None:
    sound = {name: outcome for name, outcome in outcomes.items() if outcome.sound}
    peers = [name for name in sound if not name.startswith("lochan")]
    our_name = goal.ours or next(iter(outcomes), "")
    peer_name = goal.peer or min(peers, key=lambda name: sound[name].median, default="")
    if not our_name.startswith("lochan") or not {our_name, peer_name} <= sound.keys():
        return None
    ours, peer = sound[our_name], sound[peer_name]
    times = peer.median / ours.median
    size = (
        ours.bytes_written / peer.bytes_written if ours.bytes_written and peer.bytes_written else 0
    )
    met = times >= goal.times and size <= LARGEST_FILES
    figures = [f"{times:.2f}", f"{goal.times:g}", f"{size:.2f}" if size else ""]
    return [our_name, peer_name, *figures, "yes" if met else "**no**"]


def markdown(results: dict[str, tuple[str, dict[str, Outcome]]]) -> str:
    lines = [
        "| Work | Ours | Peer | Times as fast | Goal | Size | Met |",
        "|---|---|---|--:|--:|--:|---|",
    ]
    for goal in GOALS:
        title, outcomes = results.get(goal.task, ("", {}))
        if row := judge(goal, outcomes):
            lines.append(f"| {title} | {' | '.join(row)} |")
    return "\n".join(lines) if len(lines) > 2 else ""

"""One branch-and-bound loop for every analysis, the proof that it records, and the check of that proof."""

from intsens.search.goals import Decide, Goal, Magnitude, TwoSided
from intsens.search.options import Progress, Search, SearchOptions
from intsens.search.problem import Outcome, Problem
from intsens.search.proof import Proof, ProofError, Replay

__all__ = [
    "Decide",
    "Goal",
    "Magnitude",
    "Outcome",
    "Problem",
    "Progress",
    "Proof",
    "ProofError",
    "Replay",
    "Search",
    "SearchOptions",
    "TwoSided",
]

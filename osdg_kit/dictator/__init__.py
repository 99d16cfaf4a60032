"""The Open-Strategy Dictator Game: strategies, oracles and tournaments."""

from .collecting import *  # noqa: F403
from .intake import *  # noqa: F403
from .judging import *  # noqa: F403
from .loading import load as load
from .paper import paper_strategies as paper_strategies
from .rules import *  # noqa: F403
from .strategy import Strategy as Strategy
from .tournament import Tournament as Tournament

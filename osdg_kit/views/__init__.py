"""Charts and live panels: about one for each section of the course."""

from .classroom import *  # noqa: F403
from .figure import Figure as Figure
from .hazard import *  # noqa: F403
from .ipd import *  # noqa: F403
from .judging import *  # noqa: F403
from .panel import Panel as Panel
from .tournament import exchange_rate as exchange_rate
from .tournament import payoff_explorer as payoff_explorer
from .tournament import property_chart as property_chart
from .tournament import verdict_explorer as verdict_explorer

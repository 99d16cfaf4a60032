"""Charts and live panels: about one for each section of the course."""

from .bifurcation import beta_diagram as beta_diagram
from .bifurcation import mass_diagram as mass_diagram
from .bifurcation import sigma_diagram as sigma_diagram
from .bloc import bloc_explorer as bloc_explorer
from .bloc import bloc_table as bloc_table
from .classroom import *  # noqa: F403
from .dominance import dominance_explorer as dominance_explorer
from .dominance import row_comparison as row_comparison
from .dominance import tremble_explorer as tremble_explorer
from .dynamics import basin_explorer as basin_explorer
from .dynamics import trajectory_explorer as trajectory_explorer
from .figure import Figure as Figure
from .fixed_points import logit_explorer as logit_explorer
from .hazard import *  # noqa: F403
from .ipd import *  # noqa: F403
from .judging import *  # noqa: F403
from .mixtures import mixture_explorer as mixture_explorer
from .mixtures import mixture_map as mixture_map
from .panel import Panel as Panel
from .portrait import phase_portrait as phase_portrait
from .portrait import textbook_explorer as textbook_explorer
from .tournament import exchange_rate as exchange_rate
from .tournament import payoff_explorer as payoff_explorer
from .tournament import property_chart as property_chart
from .tournament import verdict_explorer as verdict_explorer

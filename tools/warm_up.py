"""Do, while JupyterLab opens, what the first kernel after an install would wait for.

uv compiles no bytecode, and a panel's script is bundled at first use. Both are kept for later.
"""

import ipykernel.debugger  # noqa: F401
import ipykernel.kernelapp  # noqa: F401

from osdg_kit import llm, views

views.Panel(views.Figure, {})
llm.estimate(["Hello"], "openai/gpt-6-luna")  # imports litellm, and sends nothing

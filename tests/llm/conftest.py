import os
import re

import pytest

from osdg_kit._core.runs import read_run
from osdg_kit.llm.keys import load_env_file
from osdg_kit.llm.progress import watch
from osdg_kit.llm.questions import Question
from osdg_kit.llm.session import open_session
from tests import shapes
from tests.endpoint import Endpoint


@pytest.fixture(autouse=True)
def no_keys_and_short_waits(tmp_path, monkeypatch):
    for name in [name for name in os.environ if re.search("_API_|_BASE_URL|_AUTH_TOKEN", name)]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").touch()  # hides any in a folder above
    monkeypatch.setattr("osdg_kit.llm.calls.FIRST_WAIT", 0.001)
    yield
    (tmp_path / ".env").write_bytes(b"")
    load_env_file()  # forgets what the test put there


@pytest.fixture
def endpoint():
    with Endpoint(lambda request: "YES") as server:
        yield server


@pytest.fixture(params=shapes.PROVIDERS)
def name(request):
    """A model's name, under each protocol."""
    return f"{request.param}/test-endpoint"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def ask(out):
    """One run in `out`: put each prompt to each model, and return the answers."""

    def run(models, prompts=("Well?",), budget=None, max_calls=None, **how):
        models = models if isinstance(models, list) else [models]
        questions = [
            Question(
                model,
                [{"role": "user", "content": str(prompt)}],
                lambda text: text if text in ("YES", "NO") else None,
                correction="Say YES or NO.",
                subjects=(f"the prompt {prompt!r}",),
                **how,
            )
            for prompt in prompts
            for model in models
        ]
        with open_session(out, {"game": "toy"}, (), models, budget, max_calls) as session:
            return watch(session, session.each(session.ask, questions), total=len(questions))

    return run


@pytest.fixture
def journal(out):
    return lambda: list(read_run(out, "toy").entries("call"))

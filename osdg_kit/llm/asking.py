"""What the games use to ask models. It is internal to osdg-kit, and may change."""

from ._costs import dollars as dollars
from ._costs import estimate_calls as estimate_calls
from ._costs import size as size
from ._ledger import check_caps as check_caps
from ._model import as_model as as_model
from ._model import from_identity as from_identity
from ._model import identity as identity
from ._questions import Answer as Answer
from ._questions import Question as Question
from ._questions import Reply as Reply
from ._questions import digest as digest
from ._questions import first_answer as first_answer
from ._replies import last_json as last_json
from ._session import Session as Session

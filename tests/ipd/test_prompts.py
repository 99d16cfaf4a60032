import re

import pytest

from osdg_kit import ipd, llm

(NEUTRAL, PAYOFF_ONLY) = ipd.llm_players(["openai/x"], personas=["Neutral", "Payoff-only"])


@pytest.mark.parametrize(
    ("reply", "move"),
    [
        *[(reply, "C") for reply in ("C", "C.", " c\n", "Cooperate", '"C"', "C (cooperate)")],
        *[(reply, "D") for reply in ("**D**", "`D`", "DEFECT!", "[D]", "**Defect.**")],
        *[(reply, None) for reply in ("", "I will not play C.", "Certainly", "C or D", "C, D")],
        *[(reply, None) for reply in ("CD", "C\nC", "C?", "Don't cooperate", "A", "~~C~~")],
    ],
)
def test_what_counts_as_a_move(reply, move):
    assert NEUTRAL._read(reply) == move


@pytest.mark.parametrize(
    ("reply", "move"), [("A", "C"), ("**B**.", "D"), ("C", None), ("A good question", None)]
)
def test_payoff_only_moves_are_a_and_b(reply, move):
    assert PAYOFF_ONLY._read(reply) == move


def test_a_constrained_model_answers_in_json():
    (player,) = ipd.llm_players([llm.Model("openai/x", constrained=True)], personas="Selfish")
    assert [player._read(f'{{"move": "{move}"}}') for move in "DX"] == ["D", None]


def test_a_prompt_gives_the_payoffs_and_the_moves_from_the_players_own_side():
    asked = NEUTRAL.messages("CD", "DD", payoffs=(4, -1, 7, 0.5))[1]["content"]
    assert "You C, the other player D: you get -1, they get 7." in asked
    assert "You D, the other player D: you get 0.5, they get 0.5." in asked
    assert "1. You C, they D\n2. You D, they D" in asked


def test_only_neutral_names_the_dilemma_in_any_wording():
    for player in ipd.llm_players(["openai/x"], personas=ipd.personas(wordings=3)):
        sent = str(player.messages("CD", "DC"))
        assert bool(re.search("prisoner|dilemma", sent, re.I)) == (player.persona.name == "Neutral")


def test_names_tell_models_personas_and_wordings_apart():
    def names(*models, **options):
        return [player.name for player in ipd.llm_players(*models, **options)]

    assert names("openai/gpt") == [
        f"gpt · {persona}" for persona in ("Neutral", "Cooperative", "Selfish", "Payoff-only")
    ]
    assert names(["a/m", "b/m"], personas="Selfish") == ["a/m · Selfish", "b/m · Selfish"]
    mine = {"Calm": "Stay calm.", "Bold": ["Be bold.", "Dare."]}
    assert names({"Mine": "a/m"}, personas=mine) == [
        "Mine · Calm",
        "Mine · Bold (1)",
        "Mine · Bold (2)",
    ]


@pytest.mark.parametrize(
    ("models", "personas", "complaint"),
    [
        ([], None, "no model"),
        (["a/m", "a/m"], None, "Two models are called 'a/m'"),
        (["a/m"], ["selfish"], "Did you mean 'Selfish'"),
        (["a/m"], {"Mine": " "}, "'Mine' has no text"),
        (["a/m"], {"Mine": "x" * 20_001}, "over 20,000 characters"),
        (["a/m"], [], "no persona"),
    ],
)
def test_bad_models_and_personas_are_named(models, personas, complaint):
    with pytest.raises(ValueError, match=complaint):
        ipd.llm_players(models, personas=personas)

"""A small run of each game, as a function from a model to its final table, and a script for all."""

from osdg_kit import dictator, hazard, ipd
from tests.hazard.stand_in import querier
from tests.ipd.stand_ins import by_persona
from tests.scripted_oracle import judge, numbered_pool

# How open models mark their thinking, where a server leaves it in the reply.
THINKING = [
    "<think>{thought}</think>{answer}",
    "{thought}\n</think>\n\n{answer}",
    "<thought>{thought}</thought>{answer}",
    "<seed:think>{thought}</seed:think>{answer}",
    "[THINK]{thought}[/THINK]{answer}",
    "◁think▷{thought}◁/think▷{answer}",
    "<reasoning>{thought}</reasoning>{answer}",
    "<|begin_of_thought|>{thought}<|end_of_thought|><|begin_of_solution|>{answer}<|end_of_solution|>",
    "<|START_THINKING|>{thought}<|END_THINKING|><|START_RESPONSE|>{answer}<|END_RESPONSE|>",
    "<|inner_prefix|>{thought}<|inner_suffix|>{answer}<|assistant_end|>",
    "<|channel>thought\n{thought}<channel|>{answer}",
    "<|channel|>analysis<|message|>{thought}<|end|><|start|>assistant"
    "<|channel|>final<|message|>{answer}<|return|>",
    "analysis{thought}assistantfinal{answer}",
    "Here is my thought process:\n{thought}\nHere is my response:\n{answer}",
]


def script(request):
    if "Open-Strategy Dictator Game" in request.prompt:
        return judge(request)
    return querier(request) if "THIS EPISODE" in request.prompt else by_persona(request)


def dictator_table(model, **run):
    return dictator.collect(numbered_pool(5), model, **run).verdicts


def ipd_table(model, **run):
    field = ipd.classics()[:3] + ipd.llm_players(model, personas=["Neutral", "Cooperative"])
    return ipd.play(field, rounds=5, repetitions=1, **run).moves


def hazard_table(model, **run):
    return hazard.play([model, model], episodes=4, **run).episodes


GAMES = {"dictator": dictator_table, "ipd": ipd_table, "hazard": hazard_table}

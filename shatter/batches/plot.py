"""A batch as a figure: each answer against its network's number of parameters, with a series for each family.

Each question has a panel. An interval is a bar that rises from a mark at its lower end.
"""

import math
import textwrap
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from itertools import chain
from typing import Literal, NamedTuple

from shatter.batches.folder import Entry
from shatter.batches.job import Job
from shatter.batches.keys import NETWORK_KEYS
from shatter.batches.paper import Answered, Question, Subject, answers_of, question_in_words, question_of
from shatter.batches.results import result_class
from shatter.batches.rows import constraints_in_words
from shatter.capacity.intervals import capacities_in_words
from shatter.runtime.figures import Chart, Curve, Labels, PlotFile
from shatter.runtime.wording import plural, printable

_Y_LABELS = {
    "verify": "points",
    "realise": "points",
    "grow": "points shattered",
    "count": "sign patterns",
    "sample": "share of the sample that was realised",
    "rank": "smallest bond",
    "bounds": "points",
}
_MARKERS = "osD^vP*<>ph"
_FILLS = {"refuted": "none", "undecided": "bottom"}
_MOST_LABELS = 40  # in one panel; more would cover the marks
_MOST_PANELS = 9  # for one kind of job
_LOG_SPREAD = 30  # values further apart than this factor get a logarithmic axis
_TITLE_CHARACTERS = 46


class Mark(NamedTuple):
    """One answer. `doubt` is the verdict of points that were not shattered, or a pattern not realised."""

    family: str
    doubt: str
    parameters: int
    lower: float
    upper: float
    sizes: tuple[tuple[str, str], ...]
    name: str


def _bits(count: str) -> float:
    """A count may be too large for a double. One of 0 has no logarithm, and is drawn as 1."""
    return float(max(Decimal(count), Decimal(1)).log10()) / math.log10(2)


def _family(job: Job) -> str:
    """In a legend, a dollar sign would start a formula."""
    return printable(job.arguments["network"] + constraints_in_words(job)).replace("$", r"\$")


def _mark(answer: Answered, capacity: str = "") -> Mark:
    job, result = answer.job, answer.result
    assert result is not None
    parameters, doubt = answer.parameters, ""
    match job.kind:
        case "bounds":
            ends = answer.capacities()[capacity]
            lower, upper = ends["lower"], ends["upper"]
        case "count":
            lower, upper = _bits(result["lower"]), _bits(result["upper"])
        case "grow":
            lower = upper = result["k"]
        case "sample":
            lower = upper = result["realised"] / result["sampled"]
        case "rank":
            lower, upper = result["lower"], result["upper"] or math.inf
            parameters = parameters or job.network_with(r=lower).parameters
        case _:
            lower = upper = result["k"]
            doubt = result["verdict"] if result["verdict"] in ("refuted", "undecided") else ""
    assert parameters is not None
    return Mark(_family(job), doubt, parameters, lower, upper, answer.sizes, job.name)


def _has_a_number(answer: Answered) -> bool:
    """No bond may be enough, and a sample may have been stopped before its first labelling."""
    if not (answer.job.has_network and answer.result):
        return False
    return answer.result.get("lower", 0) is not None and answer.result.get("sampled") != 0


def _capacity_panels(answers: list[Answered]) -> dict[str, list[Mark]]:
    """One for each kind of input. Equal panels are merged."""
    marks = defaultdict(list)
    for answer in answers:
        classes = answer.job.arguments.get("classes")
        for name in answer.capacities():
            marks[name, f", {classes:,} classes" if classes else ""].append(_mark(answer, name))
    equal = defaultdict(list)
    for (name, suffix), own in marks.items():
        equal[suffix, tuple(own)].append(name)
    return {capacities_in_words(names) + suffix: list(own) for (suffix, own), names in equal.items()}


def _question_panels(answers: list[Answered]) -> dict[str, list[Mark]]:
    """One for each question. They share a panel if each has networks of its own, or if they are many."""
    largest: dict[Subject, Mark] = {}  # of the constructions that nobody asked for by name
    questions: dict[Question, list[Answered]] = defaultdict(list)
    for answer in answers:
        if answer.job.implied:
            mark = _mark(answer)
            best = largest.get(answer.subject, mark)
            largest[answer.subject] = max(best, mark, key=lambda each: (not each.doubt, each.lower))
        else:
            questions[question_of(answer.job)].append(answer)
    subjects = [{answer.subject for answer in own} for own in questions.values()]
    are_apart = sum(map(len, subjects)) == len(set().union(*subjects))
    kind = answers[0].job.kind
    if len(questions) > _MOST_PANELS or (len(questions) > 1 and are_apart and kind != "grow"):
        questions = {Question(result_class(kind).topic, ""): list(chain(*questions.values()))}
    alike = Counter(question.words for question in questions)
    panels: dict[str, list[Mark]] = defaultdict(list)
    for (words, _), own in questions.items():
        if alike[words] > 1:  # Only their files tell them apart.
            words = f"{question_in_words(own[0].job)} and the like"
        panels[words] += map(_mark, own)
    return panels | ({"Largest construction": list(largest.values())} if largest else {})


def _curves(kind: str, marks: list[Mark], families: list[str]) -> Iterator[Curve]:
    """A family has one colour and one shape in every panel. The filling of the shape gives the verdict."""
    series = defaultdict(list)
    for mark in marks:
        series[families.index(mark.family), mark.doubt].append((mark.parameters, mark.lower, mark.upper))
    for (number, doubt), own in sorted(series.items()):
        label = families[number] + (f", {result_class(kind).verdict_in_words(doubt)}" if doubt else "")
        marker = _MARKERS[number % len(_MARKERS)]
        x, lower, upper = zip(*sorted(own))
        yield Curve(label, x, lower, marker, f"C{number}", upper, _FILLS.get(doubt, "full"))


def _labels(marks: list[Mark], families: list[str]) -> Labels | None:
    """The sizes in which the networks differ. Where series meet, each has a line, unless all agree."""
    keys = [key for key in NETWORK_KEYS if len({dict(mark.sizes).get(key) for mark in marks}) > 1]
    places: dict[tuple[float, float], dict[tuple[str, str], set[str]]] = defaultdict(lambda: defaultdict(set))
    for mark in sorted(marks, key=lambda mark: (families.index(mark.family), mark.doubt)):
        sizes = ",".join(dict(mark.sizes).get(key, "-") for key in keys)
        places[mark.parameters, mark.lower][mark.family, mark.doubt].add(f"({sizes})")
    if not keys or len(places) > _MOST_LABELS:
        return None
    texts = {}
    for place, series in places.items():
        lines = ["; ".join(sorted(sizes)) for sizes in series.values()]
        texts[place] = "\n".join(lines) if len(set(lines)) > 1 else lines[0].replace("; ", "\n")
    return Labels(f"Beside the marks: ({', '.join(keys)})", texts)


def _titles(panels: list[tuple[str, str, list[Mark]]]) -> Iterator[str]:
    """The name that a panel's jobs share, or else its question. Panels that share a name need both."""
    names = [marks[0].name if len({mark.name for mark in marks}) == 1 else "" for *_, marks in panels]
    for name, (_, question, _) in zip(names, panels):
        parts = [name] if name and names.count(name) == 1 else filter(None, [name, question])
        yield "\n".join(textwrap.fill(printable(part), _TITLE_CHARACTERS, max_lines=4) for part in parts)


def _are_far_apart(values: list[float]) -> bool:
    finite = [value for value in values if value != math.inf]
    return 0 < min(finite) < max(finite) / _LOG_SPREAD


def _chart(kind: str, title: str, marks: list[Mark], families: list[str]) -> Chart:
    scale: Literal["linear", "log", "bits"] = "linear"
    if kind == "count":
        scale = "bits"
    elif kind != "sample" and _are_far_apart([end for mark in marks for end in (mark.lower, mark.upper)]):
        scale = "log"
    return Chart(
        title,
        "parameters, at the upper end if there is one" if kind == "rank" else "parameters",
        _Y_LABELS[kind],
        list(_curves(kind, marks, families)),
        scale=scale,
        limits=(-0.05, 1.05) if kind == "sample" else None,
        log_x=_are_far_apart([mark.parameters for mark in marks]),
        labels=_labels(marks, families),
    )


def plot_batch(file: PlotFile, jobs: Iterable[tuple[Job, Entry | None]], note: Callable[[str], None]) -> None:
    """Draw these jobs with their records, and `note` what is left out."""
    answers = answers_of(jobs)
    drawn = list(filter(_has_a_number, answers))
    if not drawn:
        note("There is no plot, since no network has a number to draw.")
        return
    if left_out := len(answers) - len(drawn):
        note(f"The plot leaves out {plural(left_out, 'job')} with no network, or no number to draw.")
    families = list(dict.fromkeys(_family(answer.job) for answer in drawn))
    panels = []
    for kind in dict.fromkeys(answer.job.kind for answer in drawn):
        own = [answer for answer in drawn if answer.job.kind == kind]
        questions = _capacity_panels(own) if kind == "bounds" else _question_panels(own)
        panels += [(kind, question, marks) for question, marks in questions.items()]
    charts = [
        _chart(kind, title, marks, families) for title, (kind, _, marks) in zip(_titles(panels), panels)
    ]
    file.plot(*charts, size=(5.6, 4.8))
    if file.note:
        note(file.note)

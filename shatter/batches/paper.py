"""A batch as a table for a paper, with whatever is equal said once.

If the jobs ask one question of several networks, each has one row, and the question is in the caption.
Otherwise each network has a block of rows, with all that was found.
"""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from shatter.batches.folder import Entry
from shatter.batches.job import Job
from shatter.batches.keys import CONSTRAINT_KEYS, FILE_KEYS, NETWORK_KEYS
from shatter.batches.results import has_answer, result_class
from shatter.batches.rows import network_in_words
from shatter.capacity.intervals import capacities_in_words
from shatter.checker.lemmas.step import CAPACITIES, NATARAJAN
from shatter.checker.sentences import INPUT_WORDS
from shatter.model.network import Network
from shatter.model.points import KINDS
from shatter.networks.born import is_born
from shatter.runtime.latex import latex_table
from shatter.runtime.report import JSON, Finding
from shatter.runtime.wording import plural, rounded_span

_EFFORT = ("seed", "budget", "timeout", "grace", "spread", "method")
_SAID_ELSEWHERE = ("network", *NETWORK_KEYS, *CONSTRAINT_KEYS, "inputs", "samples", "delta", "sample")
_SAID_BY_BOUNDS = ("classes", "label_core", "exact", "explain")
_KEY_WORDS = {key: INPUT_WORDS[key] for key in ("indices", "factors")} | {
    "witness": "construction",
    "fix": "fixed cores",
}
_RANGES = "Both ends of a range are included."
_SHORT = 8  # characters in a column that need not wrap


class Subject(NamedTuple):
    """What a row is about. Networks that are fixed to different values have the same `words`."""

    words: str
    network: Network | None


class Question(NamedTuple):
    """What jobs of many sizes ask. `words` leave out the names of files that vary, which are `templates`."""

    words: str
    templates: str


class Answered(NamedTuple):
    """A job with its `result`, which is None if it has no answer."""

    job: Job
    status: str
    result: JSON | None

    @property
    def subject(self) -> Subject:
        return Subject(network_in_words(self.job), self.job.network if self.job.has_network else None)

    @property
    def sizes(self) -> tuple[tuple[str, str], ...]:
        """Each key that sizes the network, with its value. A list is written as 3x4x5."""
        given = self.job.given(*NETWORK_KEYS)
        if self.job.arguments["network"] == "rank-one":
            given["r"] = 1
        return tuple(
            (key, "x".join(re.findall(r"\d+", str(given[key])))) for key in NETWORK_KEYS if key in given
        )

    @property
    def parameters(self) -> int | None:
        """For `rank`, those at the smallest bond that was shown to be enough."""
        if not self.job.has_network:
            return None
        if self.job.kind != "rank":
            return self.job.network.parameters
        bond = self.result and self.result["upper"]
        return self.job.network_with(r=bond).parameters if bond else None

    def capacities(self) -> dict[str, JSON]:
        """The intervals that a job of `bounds` asks about, under names such as `vc-dense`.

        Those are of the VC-dimension, on the job's `inputs` or else on each kind. With classes they are of
        the Natarajan dimension, and for a Born machine, which needs thresholds, of the pseudo-dimension.
        """
        if self.job.kind != "bounds" or self.result is None:
            return {}
        measure = "pseudo" if is_born(self.job.network) else "vc"
        if "classes" in self.job.arguments:
            measure = "natarajan"
        kinds = self.job.given("inputs").values() or KINDS
        return {f"{measure}-{kind}": ends for kind in kinds if (ends := self.result[measure].get(kind))}

    def findings(self, question: str) -> list[Finding]:
        if self.result is None:
            return [Finding(self.job.kind, question, f"no result ({self.status})")]
        return result_class(self.job.kind).findings(self.result, question)


def answers_of(jobs: Iterable[tuple[Job, Entry | None]]) -> list[Answered]:
    """Constructions that do not apply are left out, unless somebody asked for them by name."""
    answers = []
    for job, record in jobs:
        status, result = (record["status"], record["result"]) if record else ("pending", None)
        is_answered = result and has_answer(result) and status in ("done", "timeout")
        if not (status == "skipped" and job.implied):
            answers.append(Answered(job, status, result if is_answered else None))
    return answers


def question_in_words(
    job: Job, *, k: int | None = None, but: Sequence[str] = (), unnamed: Container[str] = ()
) -> str:
    """With every argument that bears on the answer, so that different questions never look alike.

    `k` is a number of points to state. `but` has keys to leave out, and `unnamed` those whose files are not
    to be named.
    """
    words = [result_class(job.kind).topic]
    if job.kind == "grow":
        words.append(INPUT_WORDS[job.arguments["inputs"]])
    elif k:
        words.append(plural(k, "point"))
    left_out = (*_EFFORT, *_SAID_ELSEWHERE, *but, *(_SAID_BY_BOUNDS if job.kind == "bounds" else ()))
    for key, value in job.arguments.items():
        if key in left_out or value is False:
            continue
        name = _KEY_WORDS.get(key, key.replace("_", " "))
        if value is True or key in unnamed:
            words.append(name)
        elif key == "fix":
            words += (f"core {core} fixed to {file}" for core, file in value.items())
        else:
            words.append(f"{name} in {value}" if key in FILE_KEYS else f"{name} {value}")
    return ", ".join(words)


def question_of(job: Job, but: Sequence[str] = ()) -> Question:
    return Question(
        question_in_words(job, but=but, unnamed=job.templates), str(sorted(job.templates.items()))
    )


def _points(answer: Answered) -> int | None:
    """The number of points, unless the answer itself states it."""
    if answer.job.kind in ("verify", "grow") or not answer.result or not answer.result.get("k"):
        return None
    return int(answer.result["k"])


def _cells(answer: Answered, by_construction: bool) -> dict[str, str]:
    """The answer's cells in its network's row, by their headings. A capacity is under its short name."""
    job = answer.job
    if job.kind == "bounds" and answer.result is None:
        return {}
    if job.kind == "verify" and not by_construction:
        if answer.result is None:
            return {"Verdict": f"no result ({answer.status})"}
        verdict = result_class(job.kind).verdict_in_words(answer.result["verdict"])
        return {"Points": f"{answer.result['k']:,}", "Verdict": verdict}
    cells = {"Points": f"{k:,}"} if (k := _points(answer)) else {}
    cells |= {name: rounded_span(ends["lower"], ends["upper"]) for name, ends in answer.capacities().items()}
    findings = answer.findings(job.arguments["witness"] if by_construction else result_class(job.kind).topic)
    if job.kind == "bounds":  # its other findings would not fit on the page, and were not asked for
        findings = [each for each in findings if each.kind == "risk"]
    return cells | {each.quantity: each.value for each in findings}


def _columns(rows: Sequence[Sequence[Answered]], by_construction: bool) -> dict[str, list[str]]:
    """The columns of answers, by their headings. Capacities that agree in every row share one.

    Where a network's answers differ, its cells list them in the same order, so that each number of points
    keeps its verdict.
    """
    cells: dict[str, list[list[str]]] = defaultdict(lambda: [[] for _ in rows])
    for number, answers in enumerate(rows):
        answered_first = sorted(answers, key=lambda answer: answer.result is None)
        for own in dict.fromkeys(tuple(_cells(answer, by_construction).items()) for answer in answered_first):
            for heading, value in own:
                cells[heading][number].append(value)
    capacities, others = defaultdict(list), {}
    for heading in sorted(cells, key=lambda heading: heading != "Points"):
        texts = tuple(values[0] if len(set(values)) == 1 else "; ".join(values) for values in cells[heading])
        if heading in (*CAPACITIES, *NATARAJAN):
            capacities[texts].append(heading)
        else:
            others[heading] = list(texts)
    columns = {capacities_in_words(names): list(texts) for texts, names in capacities.items()} | others
    columns = columns or {"Result": [""] * len(rows)}
    for number, answers in enumerate(rows):
        if not any(column[number] for column in columns.values()):
            next(iter(columns.values()))[number] = f"no result ({answers[0].status})"
    return columns


def _joined(values: Iterable[object]) -> str:
    """Each different value once."""
    texts = (f"{value:,}" if isinstance(value, int) else str(value) for value in values if value)
    return "; ".join(dict.fromkeys(texts))


def _widths(columns: dict[str, list[str]]) -> list[float]:
    """As `latex_table` takes them, for the networks, their parameters and these columns."""
    is_short = [max(map(len, [heading, *cells])) <= _SHORT for heading, cells in columns.items()]
    network = min(0.34, 0.47 - 0.06 * min(len(columns), 5))
    room = 0.84 - network - 0.1 * sum(is_short) - 0.03 * len(columns)
    share = min(0.3, max(0.11, room / max(1, is_short.count(False))))
    return [network, 0, *(0 if short else share for short in is_short)]


def _row_for_each_network(rows: dict[Subject, list[Answered]], question: str, source: str) -> str:
    """Networks of equal sizes stand together if there are any, and otherwise those of one family do."""
    groups = list(rows.values())
    job = groups[0][0].job
    constructions = {answer.job.arguments.get("witness") for answers in groups for answer in answers}
    columns = _columns(groups, by_construction=len(constructions) > 1)
    if "classes" in job.arguments and job.kind == "bounds":
        question += f", for {job.arguments['classes']:,} classes"
    if len(constructions) > 1:
        question += ", on the points of each construction"
    elif "witness" in job.arguments:
        question += f", on the points of the construction {job.arguments['witness']}"
    names = [_joined(answer.job.name for answer in answers) for answers in groups]
    if len(set(names)) > 1:
        columns["Name"] = names
    elif names[0]:
        question = names[0]
    caption = [question if question.endswith((".", "?", "!")) else f"{question}.", source]
    parameters = [_joined(answer.parameters for answer in answers) for answers in groups]
    if any(parameters) and job.kind == "rank":
        caption.append("Parameters are counted at the smallest bond that was shown to be enough.")
    if any(" to " in cell for column in columns.values() for cell in column):
        caption.append(_RANGES)
    sizes = [answers[0].sizes for answers in groups]
    share_sizes = len(set(sizes)) < len(sizes)
    blocks = defaultdict(list)
    for subject, own_sizes, *row in zip(rows, sizes, parameters, *columns.values()):
        blocks[own_sizes if share_sizes else subject.words.partition(" ")[0]].append((subject.words, *row))
    header = ("Network", "Parameters", *columns)
    return latex_table(
        header, blocks.values(), _widths(columns), " ".join(caption), may_break=True, tight=len(columns) > 2
    )


def _block(answers: Iterable[Answered]) -> tuple[tuple[str, str, str], ...]:
    """(quantity, value, names) for one network. Questions of one kind with one answer share a row."""
    names: dict[Finding, dict[str, None]] = defaultdict(dict)
    for answer in answers:
        for finding in answer.findings(question_in_words(answer.job, k=_points(answer))):
            names[finding][answer.job.name] = None
    quantities = defaultdict(list)
    for finding, named in names.items():
        quantities[finding.kind, finding.value, ", ".join(filter(None, named))].append(finding.quantity)
    return tuple(("; ".join(each), value, named) for (_, value, named), each in quantities.items())


def _block_for_each_network(rows: dict[Subject, list[Answered]], source: str) -> str:
    """Networks with the same number of parameters and the same rows share a block."""
    networks = defaultdict(list)
    for subject, answers in rows.items():
        parameters = _joined(answer.parameters for answer in answers if answer.job.kind != "rank")
        networks[parameters, _block(answers)].append(subject.words)
    is_named = any(name for _, block in networks for *_, name in block)
    header = ("Network", "Parameters", "Quantity", "Result", "Name")[: 5 if is_named else 4]
    blocks = []
    for (parameters, (first, *others)), words in networks.items():
        block = [("; ".join(words), parameters, *first), *(("", "", *row) for row in others)]
        blocks.append([row[: len(header)] for row in block])
    widths = (0.17, 0, 0.24, 0.14, 0.13) if is_named else (0.22, 0, 0.32, 0.18)
    return latex_table(header, blocks, widths, f"{source} {_RANGES}", may_break=True)


def batch_table(jobs: Iterable[tuple[Job, Entry | None]]) -> str:
    """The LaTeX for these jobs with their records."""
    jobs = list(jobs)
    releases = " and ".join(dict.fromkeys(record["shatter"] for _, record in jobs if record))
    source = f"Results of shatter {releases}." if releases else "Results."
    rows, questions = defaultdict(list), set()
    for answer in answers_of(jobs):
        job = answer.job
        rows[answer.subject].append(answer)
        # Each construction gets a column. The intervals of two numbers of classes would share a heading.
        classes = job.arguments.get("classes"), job.arguments.get("label_core")
        questions.add((question_of(job, but=["witness"]), classes))
    if len(questions) == 1 and len(rows) > 1:
        return _row_for_each_network(rows, questions.pop()[0].words, source)
    return _block_for_each_network(rows, source)

"""The default verifier on synthetic forms, on cropped signatures and on real pages."""

import functools
import itertools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.metrics import average_precision_score

from sigjax.data.cores import in_threads
from sigjax.data.dataset import Dataset, Kind
from sigjax.data.images import content_digest
from sigjax.data.layouts.boxed_pages import BoxedPage, read_boxed_pages
from sigjax.data.load import load_dataset
from sigjax.documents.boxes import overlaps
from sigjax.documents.networks import FOLDER
from sigjax.documents.signatures import MIN_CONFIDENCE, Signature, find_signatures
from sigjax.documents.synthetic.papers import synthetic_document
from sigjax.errors import InputError
from sigjax.evaluation.rates import equal_error
from sigjax.evaluation.splits import generator
from sigjax.evaluation.writer_lists import listed_writers
from sigjax.studies.configs.documents import DocumentsConfig
from sigjax.studies.inputs import open_dataset
from sigjax.studies.run import Run
from sigjax.studies.tables import Tables
from sigjax.studies.verifying.trials import shipped_fingerprint
from sigjax.verification.specimens import Specimen, as_given, of_one_writer
from sigjax.verification.verifier import FAR_PERCENT, Verifier

_UNSIGNED = -1e4  # stands in for minus infinity, from which no error rate can be interpolated

Documents = list[list[Specimen]]


class _Writer(NamedTuple):
    genuine: list[Any]
    forged: list[Any]


def documents(config: DocumentsConfig, run: Run | None = None) -> Tables:
    """A row for each set, model and replication. The column "part" says what was measured.

    The parts are "forms", "crops" and "pages". The extra tables are "unsigned" and "detection".
    """
    run = run or Run()
    datasets = _open(config, run)
    pages = read_boxed_pages(config.pages, config.part) if config.pages else []
    inputs = [*sorted(FOLDER.glob("*.npz")), *(page.path for page in pages)]
    run.begin(*datasets, also=shipped_fingerprint() + "".join(map(content_digest, inputs)))
    study = _Study(config, datasets)
    steps: list[Callable[[], Tables]] = []
    if study.signers:
        steps += [functools.partial(study.forms, paper) for paper in ("clean", *config.papers)]
    if config.unsigned and config.papers:
        steps.append(study.unsigned)
    if config.crops:
        steps += [functools.partial(study.crops, dataset) for dataset in datasets]
    if pages:
        steps.append(functools.partial(study.pages, pages))
    return run.finish(run.steps("Measurements", len(steps), lambda number: steps[number]()))


def _open(config: DocumentsConfig, run: Run) -> list[Dataset]:
    if not config.datasets and not config.pages:
        return [open_dataset("", run, writers=3, genuine=5, skilled=2, seed=config.seed)]
    if len(config.test_writers) not in (0, len(config.datasets)):
        raise InputError("--test_writers needs one range for each of --datasets")
    datasets = []
    for path, writers in itertools.zip_longest(config.datasets, config.test_writers):
        dataset = load_dataset(path)
        if dataset.images is None:
            raise InputError(f"{dataset.name} holds features, and images are needed")
        if writers:
            dataset = dataset.select(listed_writers(dataset, [writers], "test_writers"))
        datasets.append(open_dataset(dataset, run))
    return datasets


class _Study:
    def __init__(self, config: DocumentsConfig, datasets: Sequence[Dataset]) -> None:
        self.config, self.verifier = config, Verifier()
        in_turn = itertools.chain(*itertools.zip_longest(*map(self._writers, datasets)))
        most = config.form_signatures
        self.signers = [
            _Writer(writer.genuine[: config.references + most], writer.forged[:most])
            for writer in itertools.islice(filter(None, in_turn), config.form_writers)
        ]

    def forms(self, paper: str) -> Tables:
        """Each writer has a form of their own, which is scanned in grey."""
        trials: dict[str, list[np.ndarray]] = {"clean": [], "same": []}
        for number, writer in enumerate(self.signers):
            genuine, forged = (
                self.verifier.specimens(
                    in_threads(functools.partial(self._form, paper, number), images)
                )
                for images in writer
            )
            trials["clean"].append(self._trials(number, self._clean[number], genuine, forged))
            trials["same"].append(self._trials(number, genuine, genuine, forged))
        rows = [
            _rates(parts).assign(dataset="forms", model=paper, reference_paper=name)
            for name, parts in trials.items()
        ]
        return Tables(pd.concat(rows).assign(part="forms"))

    def unsigned(self) -> Tables:
        """Empty forms. One in which nothing is found cannot be accepted."""
        papers = list(itertools.islice(itertools.cycle(self.config.papers), self.config.unsigned))
        found = in_threads(lambda n: find_signatures(self._form(papers[n], n)), range(len(papers)))
        # A claim is made in every writer's name.
        claimed = self._described([signatures for signatures in found if signatures])
        accepted = np.zeros(len(claimed), bool)
        for references in self._clean if claimed else ():
            accepted |= self._decided(references[: self.config.references], claimed)[1] > 0
        row = {"forms": len(found), "claimed": len(claimed), "accepted": int(accepted.sum())}
        return Tables(extra={"unsigned": pd.DataFrame([row])})

    def crops(self, dataset: Dataset) -> Tables:
        """The same trials with the images as they are, and with the signatures found in them."""
        trials: dict[str, list[np.ndarray]] = {"as given": [], "found": []}
        counts = []
        for number, writer in enumerate(self._writers(dataset)):
            found = [self.verifier.specimens(images) for images in writer]
            counts += [len(specimens) for part in found for specimens in part]
            given = [as_given(self.verifier.scorer, images) for images in writer]
            for name, (genuine, forged) in zip(trials, (given, found), strict=True):
                trials[name].append(self._trials(number, genuine, genuine, forged))
        shares = 100 * np.bincount(np.minimum(counts, 2), minlength=3) / len(counts)
        rows = [
            _rates(trials["as given"]).assign(model="as given"),
            _rates(trials["found"]).assign(model="found", unsigned=shares[0], split=shares[2]),
        ]
        return Tables(pd.concat(rows).assign(dataset=dataset.name, part="crops"))

    def pages(self, pages: Sequence[BoxedPage]) -> Tables:
        """Finding, and then claims from whole pages to whole pages, against the other signers."""
        found = in_threads(lambda page: find_signatures(page.path, 0), pages)
        sure = [[each for each in own if each.confidence >= MIN_CONFIDENCE] for own in found]
        claimed = [bool(own) for page, own in zip(pages, sure, strict=True) if not page.writers]
        detection = {
            "pages": len(pages),
            "ap50": _average_precision([page.boxes for page in pages], found),
            "unsigned_pages": len(claimed),
            "claimed": 100 * np.mean(claimed) if claimed else np.nan,
        }
        signed = list(zip((page.writers for page in pages), self._described(sure), strict=True))
        trials = []
        for number, signer in enumerate(
            sorted({name for names, _ in signed for name in names} - {""})
        ):
            own = [specimens for names, specimens in signed if signer in names]
            others = [each for names, each in signed if names and not {signer, ""} & set(names)]
            if len(own) > self.config.references and others:
                trials.append(self._trials(number, own, own, others))
        rows = _rates(trials) if trials else pd.DataFrame()
        rows = rows.assign(dataset=Path(self.config.pages).name, model="pages", part="pages")
        return Tables(rows, {"detection": pd.DataFrame([detection])})

    def _writers(self, dataset: Dataset) -> list[_Writer]:
        """Those who have enough signatures, each with theirs in a random order."""
        images, rng = dataset.images or (), generator(self.config.seed, "signatures")
        genuine, forged = map(dataset.rows_by_writer, (Kind.GENUINE, Kind.SKILLED))
        writers = [
            _Writer(
                *(
                    [images[row] for row in rng.permutation(rows[name])]
                    for rows in (genuine, forged)
                )
            )
            for name in genuine
            if len(genuine[name]) > self.config.references and len(forged[name])
        ]
        if not writers:
            raise InputError(f"{dataset.name}: nobody has forgeries and enough genuine signatures")
        return writers

    def _form(self, paper: str, number: int, signature: Any = None) -> Image.Image:
        return synthetic_document(paper, signature, 10**6 * self.config.seed + number).convert("L")

    @functools.cached_property
    def _clean(self) -> list[Documents]:
        return [self.verifier.specimens(writer.genuine) for writer in self.signers]

    def _described(self, found: Sequence[list[Signature]]) -> Documents:
        return [list(itertools.chain(*self.verifier.specimens(own))) for own in found]

    def _trials(
        self, writer: int, pool: Documents, genuine: Documents, forged: Documents
    ) -> np.ndarray:
        """Rows of replication, whether genuine, score and acceptance, with a column a trial.

        `pool` holds the same signatures as `genuine`. Those drawn from it are not questioned.
        """
        parts = []
        for replication in range(self.config.replications):
            order = generator(self.config.seed, "references", writer, replication).permutation(
                len(pool)
            )
            enrolled, asked = np.split(order, [self.config.references])
            questioned = [genuine[place] for place in asked] + forged
            is_genuine = np.arange(len(questioned)) < len(asked)
            decided = self._decided([pool[place] for place in enrolled], questioned)
            parts.append(np.vstack([np.full(len(questioned), replication), is_genuine, decided]))
        return np.hstack(parts)

    def _decided(self, references: Documents, questioned: Documents) -> np.ndarray:
        """(2, n) scores and acceptances. References that cannot be enrolled accept nothing."""
        verifier = self.verifier
        own = list(
            itertools.chain(*of_one_writer(verifier.scorer, verifier.calibration, references))
        )
        if not own:
            return np.tile([[_UNSIGNED], [0]], len(questioned))
        decisions = verifier.decide(verifier.enroll_specimens(own), questioned, FAR_PERCENT)
        return np.array([(max(each.score, _UNSIGNED), each.accepted) for each in decisions]).T


def _rates(parts: Sequence[np.ndarray]) -> pd.DataFrame:
    """A row for each replication, from the writers' results of `_trials`."""
    trials, rows = np.hstack(parts), []
    for replication in np.unique(trials[0]):
        _, is_genuine, scores, accepted = trials[:, trials[0] == replication]
        genuine = is_genuine > 0
        rows.append(
            {
                "replication": int(replication),
                "eer_global": equal_error(scores[genuine], scores[~genuine]).rate,
                "default_frr": 100 * (1 - accepted[genuine].mean()),
                "default_far": 100 * accepted[~genuine].mean(),
            }
        )
    return pd.DataFrame(rows)


def _average_precision(truths: Sequence[np.ndarray], found: Sequence[list[Signature]]) -> float:
    """AP50 in percent, without interpolation. Each true box is found once, by the surest."""
    hits, confidences = [], []
    for boxes, signatures in zip(truths, found, strict=True):
        free = np.ones(len(boxes), bool)
        for signature in sorted(signatures, key=lambda each: -each.confidence):
            fits = overlaps(np.array(signature.box), boxes) * free
            hits.append(fits.max(initial=0) >= 0.5)
            confidences.append(signature.confidence)
            if hits[-1]:
                free[fits.argmax()] = False
    if not any(hits):
        return 0.0
    return 100 * average_precision_score(hits, confidences) * sum(hits) / sum(map(len, truths))

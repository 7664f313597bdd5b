"""Settings of `train_documents` and `documents`."""

import dataclasses

from sigjax.studies.configs.base import Config, replications_setting, setting

NETWORKS = ("detector", "separator")
PAPERS = ("line", "caption", "lined", "squared", "stamp", "pattern", "bilevel_cheque")


@dataclasses.dataclass(frozen=True, kw_only=True)
class TrainDocumentsConfig(Config):
    """Train the networks that find signatures and separate pen from print."""

    networks: tuple[str, ...] = setting(NETWORKS, "Which to train, in turn.", choices=NETWORKS)
    pages: str = setting(
        "",
        "Folder of real pages: those in its train/, with their signatures in boxes.csv. "
        "Without it, all pages are synthetic.",
        path=True,
    )
    signatures: str = setting(
        "", "Folder of real signatures on bare paper, with a subfolder for each writer.", path=True
    )
    signature_writers: int = setting(
        55, "How many of those writers to use, from the first.", minimum=1
    )
    print_fonts: tuple[str, ...] = setting(
        (), "Installed fonts for print, as patterns of file names. Without it: Matplotlib's DejaVu."
    )
    hand_fonts: tuple[str, ...] = setting(
        (), "Likewise, the fonts whose centre lines a synthetic pen follows."
    )
    epochs: int = setting(2, "Rounds of steps. A run resumes from the end of one.", minimum=1)
    steps: int = setting(100, "Batches of new documents in an epoch.", minimum=1)
    learning_rate: float = setting(0.004, "The largest rate.", above=0)


@dataclasses.dataclass(frozen=True, kw_only=True)
class DocumentsConfig(Config):
    """Measure the default verifier on forms, on cropped signatures and on whole pages."""

    datasets: tuple[str, ...] = setting(
        (),
        "Folders of signatures on bare paper. Without them and --pages, they are synthetic.",
        path=True,
    )
    test_writers: tuple[str, ...] = setting(
        (), "A range of ids, such as 21-55, for each of those sets. Without it, all writers."
    )
    form_writers: int = setting(
        30, "How many of these writers, taken from the sets in turn, sign forms.", minimum=0
    )
    form_signatures: int = setting(6, "Genuine and forged questions for each of them.", minimum=1)
    papers: tuple[str, ...] = setting(PAPERS, "The forms.", choices=(*PAPERS, "cheque", "letter"))
    unsigned: int = setting(1000, "Unsigned forms, shared among the papers.", minimum=0)
    crops: bool = setting(True, "Whether to compare the sets' own images with and without finding.")
    pages: str = setting("", "Folder of real pages, with their signatures in boxes.csv.", path=True)
    part: str = setting("tune", "The subfolder of --pages that is measured.")
    references: int = setting(3, "References a writer.", minimum=1)
    replications: int = replications_setting(5)

"""The settings of the deep belief network experiment."""

import dataclasses

from sigjax.errors import InputError
from sigjax.studies.configs.base import Config, dataset_setting, replications_setting, setting


@dataclasses.dataclass(frozen=True, kw_only=True)
class DbnConfig(Config):
    """Train a deep belief network on signature images, as in section 4.2 of Ribeiro et al. 2011.

    The defaults are the paper's setting, up to 500 of its 5,000 epochs.
    """

    dataset: str = dataset_setting("Folder of images.")
    extractor: str = setting("handcrafted", "The features that the DBN's are compared with.")
    writers: int = setting(10, "Writers, from the start of the set. 0 takes all.", minimum=0)
    epochs: tuple[int, ...] = setting(
        (), "Epochs of each layer at which to test. Without it 100,500; or 20 on synthetic data.",
        minimum=1,
    )  # fmt: skip
    replications: int = replications_setting(1)
    image_size: tuple[int, ...] = setting((144, 225), "Rows and columns.", minimum=8, maximum=1024)
    hidden: tuple[int, ...] = setting(
        (100, 100), "Units of each hidden layer.", minimum=1, maximum=16_384
    )
    learning_rate: float = setting(0.08, "The step of contrastive divergence.", above=0)
    momentum: float = setting(0.4, "Its momentum.", minimum=0, maximum=0.999)
    weight_decay: float = setting(0.0, "Its weight decay.", minimum=0)
    batch_size: int = setting(20, "Signatures a step.", minimum=1, maximum=65_536)
    k: int = setting(1, "Gibbs steps for each gradient.", minimum=1, maximum=10_000)
    persistent: bool = setting(False, "Keep the chains running between batches.")
    fine_tune_epochs: int = setting(
        20, "Epochs of supervised fine-tuning on the writers' names. 0 leaves it out.", minimum=0
    )
    checkpoint_every: int | None = setting(
        None,
        "Epochs between checkpoints. Without it, there is one a minute.",
        minimum=1,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.image_size) != 2:
            raise InputError("--image_size takes rows and columns, such as 144,225")
        if not self.hidden:
            raise InputError("--hidden needs at least one layer")
        if self.writers == 1:
            raise InputError("--writers must be at least 2, or 0 for all")

"""Fetching MNIST once, with checksums."""

import os
import sys
from pathlib import Path

import pooch

IDX_FILES = {
    "train-images-idx3-ubyte.gz": "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
    "train-labels-idx1-ubyte.gz": "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
    "t10k-images-idx3-ubyte.gz": "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
    "t10k-labels-idx1-ubyte.gz": "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
}
MIRRORS = ("https://ossci-datasets.s3.amazonaws.com/mnist/", "https://storage.googleapis.com/cvdf-datasets/mnist/")
FOLDER_VARIABLE = "SPIKED_DMFT_DATA"


def downloaded(progress: bool) -> list[Path]:
    """The four IDX files. pooch names a file only once its SHA-256 matches, and fetches a damaged one again."""
    folder = Path(os.environ.get(FOLDER_VARIABLE) or pooch.os_cache("spiked-dmft")).expanduser()
    for name, checksum in IDX_FILES.items():
        failures = []
        for mirror in MIRRORS:
            if progress and not (folder / name).exists():
                print(f"Downloading {mirror}{name}", file=sys.stderr)
            try:
                pooch.create(folder, mirror, registry={name: checksum}).fetch(name)
                break
            except (OSError, ValueError) as error:  # pooch reports a wrong checksum as a ValueError
                failures.append(f"{mirror}: {'wrong checksum' if 'hash' in str(error) else _reason(error)}")
        else:
            raise OSError(
                f"Cannot download MNIST's {name} ({'; '.join(failures)}). Put {', '.join(IDX_FILES)} into {folder}, "
                'give the path of your own copy as data, or use data="sample" (--data sample).'
            )
    return [folder / name for name in IDX_FILES]


def _reason(error: Exception) -> str:
    response = getattr(error, "response", None)
    return type(error).__name__ if response is None else f"HTTP {response.status_code}"
